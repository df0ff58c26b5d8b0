"""What the report's methods and measures mean, for someone who has read nothing else."""

METHODS = {
    "replay": (
        "DecKG as it is deployed. Devices start empty, live through the check-ins in time order, and are"
        " online on some days only. Groups of them, called circles, add up their new places into tallies:"
        " counts of visitors, with noise that hides any one visit."
    ),
    "alone": "Each device learns from its own history and the catalogue, and gets no tally.",
    "no-noise": "The first row again, with exact tallies. No device allows it; it shows what privacy costs.",
    "popularity": "The places with the most visitors. It needs everyone's check-ins on one server.",
    "private": "One round of noised tallies among full histories, as if everyone imported theirs on one day.",
    "lan": "As private, with no server: random circles of about 32 make the tallies, and pass them all on.",
    "household": "Random groups of three pair their devices, which shows them each other's places.",
    "paper": "DecKG as published, in which devices send gradients to many strangers. It has no finite ε.",
}
NEW_PLACES = {
    "Recall@20": (
        "Of the places that a person later visited for the first time, the share that was among their first"
        " 20 picks. At 0.100, one in ten was. Recall@10 counts the first 10."
    ),
    "NDCG@20": "The same, but a place counts for more the higher it stands. A perfect list has 1.",
    "Gain": "Each person's Recall@20 less their own Recall@20 alone. It is surer than the two figures apart.",
}
NEXT_VISIT = {
    "Acc@1": "How often the first pick was the place that the owner went to. Most visits are returns.",
    "Acc@10": "How often that place was among the first 10; the last column counts first visits only.",
    "MRR@20": "1 for the first pick, a half for the second, a third for the third, and 0 after the 20th.",
}
