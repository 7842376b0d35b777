"""Analysis steps. Each reads an AnnData or MuData and stores its result there."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
