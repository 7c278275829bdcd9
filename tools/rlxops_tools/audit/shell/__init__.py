"""The scanner for sh, bash and their kin."""
