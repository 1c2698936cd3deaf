"""The table, the totals, and whether they are good enough."""

from dataclasses import dataclass

FORMS = ("whole", "wrapped", "snapshot")
LEAST_SHARE_FOUND = 0.95


@dataclass
class Totals:
    jobs: int
    found: int
    silent: int
    false_alarms: int
    false_passes: int
    declined: int
    asides: int
    flaws: int


def totals_of(verdicts, form):
    """Each figure counts files, so a file with ten false findings is one false alarm."""
    results = [result for _, by_form in verdicts for (its_form, _), result in by_form.items() if its_form == form]

    def count(member):
        return sum(bool(getattr(result, member)) for result in results)

    members = ("is_found", "is_silent", "false_alarms", "false_passes", "declined", "asides", "flaws")
    return Totals(len(results) // 2, *map(count, members))


def is_good_enough(verdicts):
    for form in FORMS:
        totals = totals_of(verdicts, form)
        if totals.false_alarms or totals.false_passes or totals.flaws:
            return False
        if form != "snapshot" and totals.found < LEAST_SHARE_FOUND * totals.jobs:
            return False
    return True


def word_for(result, who):
    if result.flaws:
        return "BROKEN"
    if result.false_alarms:
        return "ALARM"
    if result.false_passes:
        return "PASS"
    if who == "twin":
        return "clean"
    if result.is_found:
        return "first"
    return "missed" if result.misses else "silent"


def print_table(verdicts):
    print(f"{'job':26}{'cause':28}" + "".join(f"{form + ', twin':17}" for form in FORMS).rstrip())
    for case, by_form in verdicts:
        cells = [
            " ".join(f"{word_for(by_form[form, who], who):6}" for who in ("faulty", "twin")) for form in case.forms
        ]
        print(f"{case.name:26}{case.cause.label:28}" + "    ".join(cells).rstrip())


def print_complaints(verdicts, is_verbose):
    headings = {"flaws": "broken", "false_alarms": "false alarm", "false_passes": "false pass", "misses": "missed"}
    if is_verbose:
        headings |= {"declined": "declined", "asides": "aside"}
    for case, by_form in verdicts:
        for result in {result.path: result for result in by_form.values()}.values():
            lines = [f"    {title}: {each}" for member, title in headings.items() for each in getattr(result, member)]
            if lines:
                print(f"\n{result.path} ({case.cause.label})", *lines, sep="\n")


def print_totals(verdicts):
    print("\n| form | jobs | cause is first | silent | false alarms | false passes | declined | asides |")
    print("|---|---|---|---|---|---|---|---|")
    for form in FORMS:
        totals = totals_of(verdicts, form)
        if totals.jobs:
            found = f"{totals.found} ({totals.found / totals.jobs:.0%})"
            counts = (totals.silent, totals.false_alarms, totals.false_passes, totals.declined, totals.asides)
            print(f"| {form} | {totals.jobs} | {found} | {' | '.join(map(str, counts))} |")
