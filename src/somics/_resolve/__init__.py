"""From a call's arguments to modalities, matrices, features and traits: each is decided here, once."""
