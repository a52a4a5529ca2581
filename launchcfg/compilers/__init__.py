"""Source, PTX or SPIR-V to a binary, with no GPU."""
