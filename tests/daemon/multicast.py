"""Sends a file to a multicast group and receives it. Run only inside a network namespace."""

import itertools
import json
import sys
import threading
import time

from ccdd.demo import footage
from ccdd.video.decoder import all_pictures
from ccdd.video.source import open_feed
from tests.daemon import broadcasting

PATIENCE_S = 60

if __name__ == "__main__":
    with open("/proc/net/route") as routes:  # noqa: PTH123
        assert {line.split()[0] for line in routes} <= {"Iface", "lo"}, "there is a route to a real network"
    scheme, path = sys.argv[1:]
    url, stop = f"{scheme}://239.1.2.3:5000", threading.Event()
    output_format = {"udp": "mpegts", "rtp": "rtp_mpegts"}[scheme]
    arguments = path, f"{url}?pkt_size=1328&ttl=0", output_format, {}, time.time(), stop
    threading.Thread(target=broadcasting.play_in_loop, args=arguments).start()
    try:
        with open_feed(url, PATIENCE_S) as source:
            count = len(list(itertools.islice(all_pictures(source), footage.FPS)))
            context = source.stream.codec_context
            print(json.dumps({"codec": context.name, "width": context.width, "pictures": count}))
    finally:
        stop.set()
