"""Fused expressions and own ops. Only this part of the runtime uses the generator."""
