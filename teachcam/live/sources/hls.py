"""HLS playlists, with all their parts fetched by our own client.

FFmpeg would check the parts' certificates by rules of its own, whatever is trusted for the playlist.
"""

import base64
import io
import re
from functools import partial
from urllib.parse import urljoin

import av

from teachcam.live.sources.decoding import open_container
from teachcam.live.sources.web import NETWORK_ERRORS, Body, WebClient

PLAYLIST_START = b"#EXTM3U"
PATIENCE = 30.0  # seconds for the next frame, which may be in a segment that is yet to be published
_MAX_PART_BYTES = 256 * 2**20
_OPTIONS = {
    "live_start_index": "-1",  # the newest segment, and not the last but two
    "m3u8_hold_counters": "6",  # reloads with nothing new, which take about three segments' time
    "http_persistent": "0",  # these two work only with FFmpeg's own connections
    "http_multiple": "0",
}


def open_playlist(client: WebClient, url: str) -> av.container.InputContainer:
    return open_container(url, _OPTIONS, format="hls", io_open=partial(_part, client))


def _part(client: WebClient, url: str, _flags: int, options: dict[str, str]) -> Body | io.BytesIO:
    try:
        start, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        body = Body(client, url.removeprefix("crypto+"), start, end)
        if url.startswith("crypto+"):
            return io.BytesIO(_decrypted(body.read_all(_MAX_PART_BYTES), options))
        if body.peek(len(PLAYLIST_START)) == PLAYLIST_START:
            return io.BytesIO(_with_whole_addresses(body.read_all(_MAX_PART_BYTES), body.url))
        return body
    except (*NETWORK_ERRORS, av.FFmpegError) as error:
        client.fault = error
        return io.BytesIO()


def _with_whole_addresses(playlist: bytes, url: str) -> bytes:
    """FFmpeg does not learn where a redirection has led."""
    return re.sub(rb'(?m)^[^#\s]\S*|(?<=URI=")[^"]+', lambda part: urljoin(url.encode(), part[0]), playlist)


def _decrypted(segment: bytes, options: dict[str, str]) -> bytes:
    url = f"crypto+data:video/mp2t;base64,{base64.b64encode(segment).decode()}"
    with av.open(url, format="data", options={"key": options["key"], "iv": options["iv"]}) as plain:
        return b"".join(map(bytes, plain.demux()))
