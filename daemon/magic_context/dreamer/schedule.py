from magic_context.daemon import Service


class Dreamer(Service):
    pass
