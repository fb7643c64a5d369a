"""Tokens and integers as Kaldi's binary objects hold them."""

import io
import struct

HEADER = b"\0B"


class BinaryReader(io.BytesIO):
    def token(self) -> bytes:
        return b"".join(iter(lambda: self.read(1).strip(), b""))

    def integer(self) -> int:
        """A size byte, then four bytes. A float that is not needed can be passed over by it."""
        return int(struct.unpack("<xi", self.read(5))[0])

    def integers(self) -> list[int]:
        count = self.integer()
        return list(struct.unpack(f"<{count}i", self.read(4 * count)))
