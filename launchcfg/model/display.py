"""The hook through which Jupyter shows a value as a table."""


class Displayable:
    __slots__ = ()

    def _repr_html_(self) -> str:
        from launchcfg.reports.notebook_tables import value_html

        return value_html(self)
