"""The expression language: its parser, types, derivatives and evaluator."""
