"""Opening a network camera, and opening it again tomorrow."""

from dataclasses import replace

from app.state.address_file import Remembered
from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.state.remembered_addresses import RememberedAddresses
from teachcam.errors import UserError
from teachcam.live.regions import Line, Zone
from teachcam.live.sources import make_source
from teachcam.live.sources.base import Remote


class RememberedStreams:
    def __init__(self, live: LiveFeed, addresses: RememberedAddresses, messages: Messages) -> None:
        self._live, self._addresses, self._messages = live, addresses, messages
        self.changed = addresses.changed

    @property
    def all(self) -> list[Remembered]:
        return self._addresses.of("stream")

    @property
    def current(self) -> Remembered | None:
        """The entry of the source on show."""
        source = self._live.pipeline.source
        return self._addresses.find("stream", source.key) if isinstance(source, Remote) else None

    def open(self, entry: Remembered, regions: tuple[Zone | Line, ...] = (), *, trust: bool = False) -> None:
        def show(address: str) -> None:
            if self._live.pipeline.source is before:  # or the user chose another while the store was slow
                try:
                    source = make_source(address, trust_certificate=trust or entry.trust_certificate)
                    self._live.show_source(source, regions)
                except (UserError, OSError) as error:
                    self._messages.problem(error)

        before = self._live.pipeline.source
        self._addresses.switch_on("stream", entry.name)
        self._addresses.recall(entry, show)

    def remember_current(self, is_wanted: bool = True) -> None:
        source = self._live.pipeline.source
        if is_wanted and isinstance(source, Remote):
            address = source.address
            plain = "" if address.has_secrets else address.typed
            entry = Remembered("stream", source.key, plain, trust_certificate=source.trust_certificate)
            self._addresses.remember(entry, address.typed)
        elif current := self.current:
            self._addresses.forget(current)

    def trust_current(self) -> None:
        if isinstance(source := self._live.pipeline.source, Remote):
            source.trust_certificate = True
            if entry := self.current:
                self._addresses.update(replace(entry, trust_certificate=True))

    def start_with_camera(self) -> None:
        self._addresses.switch_on("stream", "")
