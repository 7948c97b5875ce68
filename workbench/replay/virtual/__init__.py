"""The virtual ANE: the Linux driver's interface, with the software model where the engine would be."""
