"""Objects that pass for a framework's, which launchcfg knows by the module of their class."""


def instance(path, bases=(), **attributes):
    module, _, name = path.rpartition(".")
    made = type(name, bases, {"__module__": module})()
    vars(made).update(attributes)
    return made
