"""FedGRec: institutions train one model without pooling their check-ins. See docs/researcher/fedgrec.md."""
