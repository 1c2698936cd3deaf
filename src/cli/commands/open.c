#include <spawn.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/cli.h"
#include "cli/inputs.h"
#include "export/export.h"
#include "render/render.h"
#include "share/handoff.h"
#include "share/link.h"

/* Perfetto's page may fetch from no other local port. */
enum { PERFETTO_PORT = 9001 };

static bool make_page(struct loaded *loaded, struct buffer *out, struct error *error) {
    struct view view = view_of(&loaded->profile, &loaded->sites, device_to_show(&loaded->profile));
    return render_page(&view, out, error);
}

static bool start_browser(const char *url) {
    const char *browser = getenv("BROWSER");
    if (!browser || !*browser)
        browser = "xdg-open";
    char *arguments[] = {(char *)browser, (char *)url, NULL};
    pid_t pid;
    return posix_spawnp(&pid, browser, NULL, NULL, arguments, environ) == 0;
}

static void show(const char *url, unsigned port, struct arena *arena) {
    printf("%s\n", url);
    fflush(stdout);
    if (getenv("SSH_CONNECTION")) {
        char host[HOST_NAME_MAX + 1] = "";
        gethostname(host, sizeof host - 1);
        say("on your own machine, run this and then open the address above:\n  ssh -N -L %u:127.0.0.1:%u %s@%s", port,
            port, link_user(arena), host);
    } else if (!start_browser(url)) {
        say("found no browser to start; open the address above, or set BROWSER");
    }
}

static bool serve_page(const struct buffer *page, int64_t timeout_ns, struct arena *arena, struct error *error) {
    struct handoff handoff;
    if (!handoff_listen(&handoff, 0, "mem.html", arena, error))
        return false;
    show(handoff.url, handoff.port, arena);
    return handoff_serve(&handoff, page, "text/html", NULL, timeout_ns, error);
}

static bool serve_trace(const struct buffer *trace, int64_t timeout_ns, struct arena *arena, struct error *error) {
    struct handoff handoff;
    if (!handoff_listen(&handoff, PERFETTO_PORT, "trace.json", arena, error))
        return false;
    show(link_to_perfetto(handoff.url, arena), handoff.port, arena);
    return handoff_serve(&handoff, trace, "application/json", PERFETTO_ORIGIN, timeout_ns, error);
}

static int run(const struct command *command, int count, char **arguments) {
    struct loaded loaded = {0};
    const char *perfetto = NULL, *timeout = "5min";
    const struct flag flags[] = {
        {"perfetto", 0, NULL, "show the trace in Perfetto's page, which needs the internet", &perfetto},
        {"timeout", 0, "TIME", "how long to wait for the browser (default: 5min)", &timeout},
        SITE_FLAGS(&loaded),
        {0},
    };
    struct words files = cli_parse(command, flags, false, count, arguments);
    int64_t timeout_ns;
    if (!files.count)
        return cli_misuse(command, "which file? Give a recording, such as the snap.bin that `memprof record` writes");
    if (!units_parse_duration(timeout, &timeout_ns))
        return cli_misuse(command, "--timeout takes a time such as 30s, not `%s`", timeout);
    struct error error;
    if (!load_run(&loaded, &files, &error))
        return cli_fail(&error);
    profile_say_warnings(&loaded.profile);
    struct buffer content = {0};
    bool done = true;
    if (perfetto)
        content = chrome_text(&loaded.profile);
    else
        done = make_page(&loaded, &content, &error);
    loaded_free(&loaded);
    struct arena arena = {0};
    if (done && perfetto)
        done = serve_trace(&content, timeout_ns, &arena, &error);
    else if (done)
        done = serve_page(&content, timeout_ns, &arena, &error);
    vec_free(&content);
    arena_free(&arena);
    return done ? 0 : cli_fail(&error);
}

const struct command open_command = {
    .name = "open",
    .usage = "FILE [--perfetto]",
    .summary = "Show a recording in a browser, as a page or in Perfetto.",
    .details = "It is served once, on this machine only. To keep the page, use `memprof render`.",
    .run = run,
    .examples = {{"To look at a run without writing a file", "memprof open snap.bin"}},
};
