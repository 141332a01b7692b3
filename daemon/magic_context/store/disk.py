"""Whether the store's folder is on a disk that suits it."""

from pathlib import Path

_NETWORK = ("nfs", "cifs", "smb", "afpfs", "afs", "webdav", "ceph", "lustre", "gpfs", "fuse.sshfs", "fuse.glusterfs")


def warnings(folder: Path) -> list[str]:
    """SQLite's journal and our socket rest on memory and locks that a network disk does not share. Blocks."""
    import psutil

    above = [disk for disk in psutil.disk_partitions(all=True) if folder.resolve().is_relative_to(disk.mountpoint)]
    disk = max(reversed(above), key=lambda disk: len(disk.mountpoint), default=None)  # a later mount hides an earlier
    if not disk or not disk.fstype.startswith(_NETWORK):
        return []
    return [
        f"{folder} is on a network disk ({disk.fstype}), where the database can be damaged, above all if two machines "
        "use it. Run `magic-context stop`, move the folder to a local disk, and set MAGIC_CONTEXT_HOME to it."
    ]
