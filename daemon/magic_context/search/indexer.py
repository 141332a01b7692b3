from magic_context.daemon import Service


class Indexer(Service):
    pass
