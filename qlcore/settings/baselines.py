"""Settings of the methods that ours are compared with."""

from qlcore.settings.section import Section


class BaselineSettings(Section):
    pass
