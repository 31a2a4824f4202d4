"""A large screen fitted to what a model takes, beside scrot and ImageMagick."""

from bench_shots import FULL_CHANGE, SCROT, SMALL_CHANGE, peer_file_size, size_note, time_shots
from light import LightClient
from measure import heading, row, time_commands

TURNS = 3
OUR_ROUNDS = 17
PEER_ROUNDS = 3
DRAW_S = 0.1

FIT = [1280, 720]
CONVERT = "/usr/bin/convert /tmp/peer.png -resize 1280x720! /tmp/peer.png"
PEER = "scrot and ImageMagick"


def compare(box, name):
    client = LightClient(box)
    small, whole, peer = [], [], []
    for _ in range(TURNS):
        small += time_shots(client, SMALL_CHANGE, OUR_ROUNDS, fit=FIT)[0]
        times, size = time_shots(client, FULL_CHANGE, OUR_ROUNDS, DRAW_S, fit=FIT)
        whole += times
        peer += time_commands(box, PEER_ROUNDS, SCROT, CONVERT)
    row(f"{name}, after a small change", small, PEER, peer)
    row(f"{name}, after a full change", whole, PEER, peer, size_note(size, peer_file_size(box)))


def run(manager, site, urls):
    heading("screen.shot, PNG, 1920x1080 fitted to 1280x720")
    for name, url in urls.items():
        with manager.create(url=url, allow=[site.name], width=1920, height=1080) as box:
            compare(box, name)
