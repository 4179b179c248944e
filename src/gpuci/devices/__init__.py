"""Pure: reads what vendors' tools print, and works out which GPUs may be used."""
