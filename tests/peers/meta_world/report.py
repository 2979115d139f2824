"""The table, from the episodes of `bench`. Each way of playing is a dict by task and seed."""

from collections import Counter

Z = 1.959964


def share(count, among):
    """With its Wilson 95% interval."""
    if not among:
        return "0 of 0"
    centre, spread = count + Z * Z / 2, Z * (count * (among - count) / among + Z * Z / 4) ** 0.5
    low, high = (abs(100 * end / (among + Z * Z)) for end in (centre - spread, centre + spread))
    return f"{count} of {among}, {100 * count / among:.1f}% ({low:.1f} to {high:.1f})"


def ever(episode):
    return episode["environment"]["first_success_step"] is not None


def at_end(episode):
    return episode["environment"]["success"] is True


def verified(episode):
    return episode["outcome"] in ("first_try", "recovered")


def is_false(episode):
    return episode["outcome"] == "false_success"


def table(head, rows):
    return [f"| {' | '.join(map(str, row))} |" for row in [head, ["---"] * len(head), *rows]] + [""]


def lines(alone, longer, supervised):
    ways = {"Alone": alone, "Alone, with as many steps": longer, "Supervised": supervised}

    def count(way, holds, task=None):
        return sum(holds(episode) for key, episode in way.items() if task in (None, key[0]))

    def total(name, way):
        shares = [share(count(way, holds), len(way)) for holds in (ever, at_end, verified)]
        steps = count(way, lambda episode: episode["environment"]["steps"]) / len(way)
        return [name, *shares, count(way, is_false), f"{steps:.0f}"]

    head = [
        "The policy",
        "Flag at any step",
        "Flag at the end",
        "Verified, and true",
        "False successes",
        "Mean steps",
    ]
    yield from table(head, [total(name, way) for name, way in ways.items()])

    def of_task(task):
        cells = [f"{count(way, ever, task)} / {count(way, at_end, task)}" for way in ways.values()]
        return [task, *cells, count(supervised, verified, task)]

    tasks = dict.fromkeys(task for task, _ in alone)
    yield from table(["Any step / at the end", *ways, "Verified"], map(of_task, tasks))

    def among(episodes, holds):
        return share(sum(map(holds, episodes)), len(episodes))

    failed = [key for key, episode in alone.items() if not ever(episode)]
    retried = [episode for episode in supervised.values() if episode["outcome"] != "first_try"]
    won = [supervised[key] for key, episode in alone.items() if ever(episode)]
    yield f"Failed alone, verified supervised: {among([supervised[k] for k in failed], verified)}"
    yield f"Failed alone, succeeded with as many steps: {among([longer[k] for k in failed], ever)}"
    yield f"Succeeded alone, not verified supervised: {among(won, lambda it: not verified(it))}"
    yield f"The first supervised attempt failed, and a later one was verified: {among(retried, verified)}"
    firsts = Counter(episode["supervision"][0]["attempts"][0]["failure"] for episode in retried)
    yield f"Why the first attempts failed: {dict(firsts.most_common())}"
