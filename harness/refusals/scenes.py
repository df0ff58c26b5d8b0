"""Everything that the test and `benchmarks.refusals` run. A scene takes a `Rig`, and asserts."""

from harness.refusals import collectors, crowds, files, replies, requests

SCENES = {
    "requests to the server": requests.at_the_server,
    "requests to a device": requests.at_a_device,
    "crowds at the server": crowds.at_the_server,
    "crowds at a device": crowds.at_a_device,
    "replies from a peer": replies.from_a_peer,
    "replies from a paired peer": replies.from_a_paired_peer,
    "replies from the server": replies.from_the_server,
    "replies to a sync": replies.to_a_sync,
    "replies to joining": replies.to_joining,
    "a lying collector": collectors.on_a_lan,
    "pack files": files.installed,
}
