#include <spawn.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/cli.h"
#include "export/export.h"
#include "render/render.h"
#include "share/handoff.h"
#include "share/link.h"

/* Perfetto's page may fetch from no other local port. */
enum { PERFETTO_PORT = 9001 };

static bool make_page(struct loaded *loaded, struct buffer *out, struct error *error) {
    struct view view =
        view_of(&loaded->profile, &loaded->sites, device_to_show(&loaded->profile), &loaded->sites.arena);
    return render_page(&view, out, error);
}

static void show(const char *url, unsigned port, struct arena *arena) {
    const char *browser = getenv("BROWSER");
    bool is_remote = getenv("SSH_CONNECTION");
    char host[HOST_NAME_MAX + 1] = "";
    pid_t pid;
    printf("%s\n", url);
    fflush(stdout);
    gethostname(host, sizeof host - 1);
    if (is_remote)
        say("on your own machine, run this and then open the address above:\n  ssh -N -L %u:127.0.0.1:%u %s@%s", port,
            port, link_user(arena), host);
    else if (posix_spawnp(&pid, browser && *browser ? browser : "xdg-open", NULL, NULL,
                          (char *[]){(char *)(browser && *browser ? browser : "xdg-open"), (char *)url, NULL},
                          environ) != 0)
        say("found no browser to start; open the address above, or set BROWSER");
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
        return cli_misuse(command, "which file?");
    if (!units_parse_duration(timeout, &timeout_ns))
        return cli_misuse(command, "--timeout takes a time such as 30s, not `%s`", timeout);
    struct error error;
    if (!cli_load(&loaded, &files, &error))
        return cli_fail(&error);
    profile_say_warnings(&loaded.profile);
    struct buffer content = {0};
    struct arena arena = {0};
    struct handoff handoff;
    if (perfetto)
        content = chrome_text(&loaded.profile);
    bool done = perfetto || make_page(&loaded, &content, &error);
    cli_unload(&loaded);
    done = done &&
           handoff_listen(&handoff, perfetto ? PERFETTO_PORT : 0, perfetto ? "trace.json" : "mem.html", &arena, &error);
    if (done) {
        show(perfetto ? link_to_perfetto(handoff.url, &arena) : handoff.url, handoff.port, &arena);
        done = handoff_serve(&handoff, &content, perfetto ? "application/json" : "text/html",
                             perfetto ? PERFETTO_ORIGIN : NULL, timeout_ns, &error);
    }
    vec_free(&content);
    arena_free(&arena);
    return done ? 0 : cli_fail(&error);
}

const struct command open_command = {
    "open", "FILE [--perfetto]", "Show the page, or the trace in Perfetto, in a browser.",
    "It is served once, on this machine only. To keep the page, use `memprof render`.", run};
