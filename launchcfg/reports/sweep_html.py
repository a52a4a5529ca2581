"""The parts of a sweep's report that need no drawing: its verdict, and its trials."""

from launchcfg.model.integers import format_extents
from launchcfg.reports import phrases, sweep_table
from launchcfg.reports.launch_code import held_code, launch_code
from launchcfg.reports.markup import Html, element, joined, labelled_html, preformatted, table_html
from launchcfg.reports.notebook_tables import cell_html
from launchcfg.reports.sweep_gains import gain_over, marked_trials
from launchcfg.reports.terminal import percent, shortened
from launchcfg.sweeps.result import Result, Roofline, Trial

_LONGEST_REASON = 600


def duration(microseconds: float) -> str:
    return sweep_table.duration(microseconds).replace(" us", " \N{MICRO SIGN}s")


def sweep_cell(result: Result) -> str:
    """For Jupyter."""
    entries = [*heading_entries(result), *sweep_table.verdict_entries(result)]
    return cell_html(labelled_html(entries), trials_html(result), failures_html(result))


def heading_entries(result: Result) -> list[tuple[str, str]]:
    return [
        ("kernel", phrases.kernel_title(result.kernel)),
        ("resources", phrases.kernel_resources(result.kernel, result.device)),
        ("device", phrases.device_title(result.device)),
        ("n", format_extents(result.n)),
    ]


def verdict_html(result: Result) -> Html:
    best = result.best
    warnings = [element("p", warning, class_="warning") for warning in result.warnings]
    if result.arguments_guessed:
        guess = "The kernel's arguments were guessed: check them at the foot of this page."
        warnings.insert(0, element("p", guess, class_="aside"))
    if best is None or best.median_us is None:
        return joined(element("p", "No launch won", class_="headline"), *warnings)
    tiles = [
        _tile(duration(best.median_us), "a launch", _interval(best)),
        *([_gain_tile(result, "the baseline", result.baseline)] if result.baseline else []),
        _gain_tile(result, "the suggestion", result.suggested_trial),
        _gain_tile(result, f"the {phrases.OCCUPANCY_RULE}", result.classic),
    ]
    ties = f"Tied, within the noise: {sweep_table.size_list(result, result.ties)}."
    code = (
        joined(element("dt", language), element("dd", preformatted(text)))
        for language, text in launch_code(result).items()
    )
    return joined(
        element("p", f"Best: {sweep_table.trial_phrase(result, best)}", class_="headline"),
        element("div", *tiles, class_="tiles"),
        element("dl", *code, class_="code"),
        element("p", ties, class_="aside") if result.ties else None,
        _held_html(result),
        *warnings,
    )


def _held_html(result: Result) -> Html | None:
    if result.held is None or (code := held_code(result)) is None:
        return None
    return joined(
        element("p", f"Faster still: {sweep_table.held_sentence(result.held)}."),
        element("dl", element("dt", "CUDA"), element("dd", preformatted(code)), class_="code"),
    )


def _tile(figure: str, caption: str, detail: str) -> Html:
    return element(
        "div",
        element("strong", figure),
        " ",
        element("span", caption),
        " ",
        element("small", detail),
    )


def _interval(trial: Trial) -> str:
    low, high = trial.interval_us or (0, 0)
    return f"95% interval: {duration(low)} to {duration(high)}"


def _gain_tile(result: Result, whose: str, trial: Trial | None) -> Html:
    caption = f"over {whose}"
    if trial is None:
        no_model = result.device.target is None
        return _tile("\N{EN DASH}", caption, "none for this device" if no_model else "not tried")
    launch = sweep_table.trial_phrase(result, trial)
    gain = gain_over(result, trial)
    if gain is None or trial.median_us is None:
        return _tile("\N{EN DASH}", caption, f"{launch}: {_status(trial)}")
    same = trial == result.best
    detail = "which is this launch" if same else f"{launch}: {duration(trial.median_us)}"
    return _tile(f"{gain:.2f}\N{MULTIPLICATION SIGN}", caption, detail)


def rates_html(roofline: Roofline) -> Html:
    figure = sweep_table.figure
    entries = []
    for label, rate, peak, unit, probe in (
        (
            "memory",
            roofline.bytes_per_second,
            roofline.peak_bytes_per_second,
            "GB/s",
            "a large copy",
        ),
        (
            "arithmetic",
            roofline.flops_per_second,
            roofline.peak_flops_per_second,
            "GFLOP/s",
            f"{'double' if roofline.precision == 'f64' else 'single'}-precision multiply-adds",
        ),
    ):
        if rate is not None:
            ceiling = f", against {figure(peak / 1e9)} measured with {probe}" if peak else ""
            entries.append((label, f"{figure(rate / 1e9)} {unit}{ceiling}"))
    return labelled_html(entries)


def trials_html(result: Result) -> Html:
    figure = sweep_table.figure
    trials = result.trials
    columns: dict[str, list[str | None]] = {
        "threads": [format_extents(trial.threads) for trial in trials],
        "blocks": [format_extents(trial.blocks) for trial in trials],
        "median \N{MICRO SIGN}s": [figure(trial.median_us, 4) for trial in trials],
        "95% interval": [
            " to ".join(figure(end, 4) for end in trial.interval_us)
            if trial.interval_us and len(trial.samples_us) > 1
            else None
            for trial in trials
        ],
        "mean": [figure(trial.mean_us) for trial in trials],
        "min": [figure(trial.min_us) for trial in trials],
        "first": [figure(trial.first_us) for trial in trials],
        "CV": [None if trial.variation is None else f"{trial.variation:.1%}" for trial in trials],
        "gain": [None if trial.speedup is None else f"{trial.speedup:.2f}x" for trial in trials],
    }
    align = ">" * len(columns)
    if any(trial.occupancy is not None for trial in trials):
        columns["occupancy"] = [
            None if t.occupancy is None else percent(t.occupancy) for t in trials
        ]
        if any(trial.counters for trial in trials):
            columns["achieved"] = [sweep_table.achieved_occupancy(trial) for trial in trials]
            align += ">"
        columns["limited by"] = [
            phrases.resource_names(trial.limiters, result.device) for trial in trials
        ]
        align += "><"
    roles = [_roles(result, trial) for trial in trials]
    parameters = dict(sweep_table.parameter_columns(result, trials))
    rows = zip(roles, *parameters.values(), *columns.values(), strict=True)
    classes = [
        "failed" if trial.status != "ok" else "best" if trial == result.best else None
        for trial in trials
    ]
    return table_html(
        ["", *parameters, *columns], rows, "<" + ">" * len(parameters) + align, classes
    )


def _roles(result: Result, trial: Trial) -> str:
    roles = [label for label, each in marked_trials(result).items() if each == trial]
    if trial in result.ties:
        roles.insert(0, "tie")
    return ", ".join(roles if trial.status == "ok" else [_status(trial), *roles])


def failures_html(result: Result) -> Html:
    """The launches that failed, those with the same reason together."""
    alike: dict[tuple[str, str], list[Trial]] = {}
    for trial in result.trials:
        if trial.status != "ok":
            reason = shortened(" ".join((trial.reason or "").split()), _LONGEST_REASON)
            alike.setdefault((_status(trial), reason), []).append(trial)
    items = [
        element(
            "li",
            element("b", status),
            f" at {sweep_table.size_list(result, trials)}: {reason}",
        )
        for (status, reason), trials in alike.items()
    ]
    return element("ul", *items, class_="failures") if items else Html()


def _status(trial: Trial) -> str:
    return trial.status.replace("_", " ")
