from storage.leases import hold

__all__ = ["hold"]
