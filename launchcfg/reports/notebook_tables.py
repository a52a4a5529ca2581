"""The public values as Jupyter shows them: the terminal's tables, in the notebook's own style."""

from collections.abc import Sequence

from launchcfg.model.code import Source
from launchcfg.model.explanation import Explanation
from launchcfg.model.kernel import Kernel
from launchcfg.model.resident import Occupancy
from launchcfg.model.vendor_words import words_of
from launchcfg.reports import phrases, suggestion_text
from launchcfg.reports.build_names import target_name
from launchcfg.reports.markup import element, labelled_html, table_html


def value_html(value: object) -> str:
    if isinstance(value, Kernel):
        return _kernel_html(value)
    if isinstance(value, Occupancy):
        return _occupancy_html(value)
    assert isinstance(value, Explanation)
    entries = suggestion_text.launch_entries(value) + suggestion_text.reason_entries(value)
    rows = suggestion_text.candidate_rows(value)
    return cell_html(
        labelled_html(entries), table_html(suggestion_text.CANDIDATE_HEADERS, rows, ">>>><")
    )


def builds_html(name: str | None, builds: Sequence[Kernel], sources: Sequence[Source]) -> str:
    rows = [(target_name(build), phrases.kernel_resources(build)) for build in builds]
    rows += [(each.target or "any", f"{each.language}, not compiled yet") for each in sources]
    return cell_html(
        labelled_html([("kernel", phrases.kernel_title(Kernel(name=name)))]),
        table_html(("target", "resources"), rows, "<<"),
    )


def cell_html(*tables: str) -> str:
    """The classes keep MathJax from typesetting a name that has dollar signs in it."""
    return str.__str__(element("div", *tables, class_="tex2jax_ignore mathjax_ignore"))


def _kernel_html(kernel: Kernel) -> str:
    entries = [
        ("kernel", phrases.kernel_title(kernel)),
        ("resources", phrases.kernel_resources(kernel)),
        *(("note", note) for note in kernel.notes),
    ]
    tables = [labelled_html(entries)]
    if kernel.parameters:
        rows = [
            (number, each.size_bytes, each.kind, each.type_name, each.name)
            for number, each in enumerate(kernel.parameters)
        ]
        tables.append(table_html(("parameter", "bytes", "kind", "type", "name"), rows, ">><<<"))
    return cell_html(*tables)


def _occupancy_html(occupancy: Occupancy) -> str:
    entries = [
        ("threads", str(occupancy.threads)),
        ("device", phrases.device_title(occupancy.device)),
        ("occupancy", phrases.occupancy_summary(occupancy)),
    ]
    if occupancy.device.target is None:
        return cell_html(labelled_html(entries))
    reword = words_of(occupancy.device).reword
    rows = [
        (reword(resource), blocks, "limits" if resource in occupancy.limiters else "")
        for resource, blocks in occupancy.limits.items()
    ] + [(reword(each), None, "unknown: taken not to limit") for each in occupancy.unknown]
    headers = ("resource", f"allows, in blocks per {occupancy.unit}", "")
    return cell_html(labelled_html(entries), table_html(headers, rows, "<><"))
