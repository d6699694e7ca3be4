"""Keep track of which outlets exist, and give each wanted one an id that no other living outlet has."""

import asyncio
import logging
import time
from collections.abc import Callable
from itertools import count

from eegscreen.channels.channel_map import may_be_eeg
from eegscreen.live.selection import Selection, Treatment
from eegscreen.live.stream import LiveStream, Presence
from eegscreen.screening.screening import MAX_SILENCE_SECONDS
from eegscreen.sources.lsl.outlet import Outlet, find_outlets
from eegscreen.sources.lsl.scope import WIDEN, Scope

_ROUND_SECONDS = 0.4
_FRESH_SECONDS = 1.6  # an outlet heard from within this time is not asked for
_YIELD_SECONDS = 3  # after this silence, an outlet gives up its id to a newcomer of the same name
_GONE_SECONDS = MAX_SILENCE_SECONDS + 3
_MAX_KNOWN = 5000

log = logging.getLogger(__name__)


class Roster:
    def __init__(
        self,
        scope: Scope,
        selection: Selection,
        max_streams: int,
        found: Callable[[Presence], None],
        admitted: Callable[[LiveStream], None],
        removed: Callable[[LiveStream], None],
    ) -> None:
        """`found` hears of every outlet in scope, and `admitted` and `removed` of those that become streams."""
        self.streams: dict[str, LiveStream] = {}
        self._scope, self._selection, self._max_streams = scope, selection, max_streams
        self._found, self._admitted, self._removed = found, admitted, removed
        self._known: dict[str, Presence] = {}
        self._queued: dict[Presence, Treatment] = {}
        self._just_gone: set[str] = set()

    async def run(self) -> None:
        for turn in count(1):
            now = time.monotonic()
            fresh = [uid for uid, presence in self._known.items() if now - presence.alive_at < _FRESH_SECONDS]
            self._just_gone.clear()
            try:
                outlets = await asyncio.to_thread(find_outlets, fresh, _ROUND_SECONDS)
            except RuntimeError:
                log.exception("Discovery failed.")
                await asyncio.sleep(5)
                continue
            self.update(outlets, asked_at=now)
            if turn == 12 and not self.streams:
                log.warning("No EEG streams on %s yet. %s", self._scope, "" if self._scope.lan else WIDEN)

    def update(self, outlets: list[Outlet], asked_at: float) -> None:
        """An answer shows only that the outlet lived after the question was put."""
        for outlet in outlets:
            if presence := self._known.get(outlet.uid):
                presence.alive_at = max(presence.alive_at, asked_at)
            elif outlet.uid not in self._just_gone and len(self._known) < _MAX_KNOWN:
                self._meet(Presence(outlet))
        for presence in [p for p in self._known.values() if p.gone.is_set() or asked_at - p.alive_at > _GONE_SECONDS]:
            self.forget(presence)
        for presence, treatment in list(self._queued.items()):
            if len(self.streams) < self._max_streams and (name := self._free_id(presence, treatment, asked_at)):
                del self._queued[presence]
                self.streams[name] = stream = LiveStream(name, presence, treatment)
                self._admitted(stream)

    def forget(self, presence: Presence) -> None:
        presence.gone.set()
        if self._known.get(presence.outlet.uid) is presence:
            del self._known[presence.outlet.uid]
            self._queued.pop(presence, None)
            self._just_gone.add(presence.outlet.uid)
            for stream in [stream for stream in self.streams.values() if stream.presence is presence]:
                self._removed(self.streams.pop(stream.id))

    def forget_all(self) -> None:
        for presence in list(self._known.values()):
            self.forget(presence)

    def _meet(self, presence: Presence) -> None:
        outlet = presence.outlet
        self._known[outlet.uid] = presence
        if not self._scope.allows(outlet.host):
            return
        self._found(presence)
        treatment = self._selection.choose(outlet)
        if treatment and may_be_eeg(outlet.kind):
            self._queued[presence] = treatment
            if len(self.streams) + len(self._queued) > self._max_streams:
                log.warning(
                    "An outlet must wait: the limit of %d streams (`max_streams`) is reached.", self._max_streams
                )

    def _free_id(self, newcomer: Presence, treatment: Treatment, now: float) -> str | None:
        """None while it is unknown whether the id's holder is this sender before a restart, or another headset."""
        base = treatment.rule.alias or newcomer.outlet.stable_id
        for number in range(1, self._max_streams + 2):
            name = base if number == 1 else f"{base}-{number}"
            if not (holder := self.streams.get(name)):
                return name
            if now - holder.presence.alive_at > _YIELD_SECONDS and now > newcomer.found_at:
                self.forget(holder.presence)
                return name
            if holder.presence.alive_at <= newcomer.found_at:
                break
        return None
