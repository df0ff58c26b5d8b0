"""FedGRec: institutions train one model without pooling their check-ins."""
