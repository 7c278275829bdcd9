# Every feature of the expression language. support/feature_ops.py says what each op must give.
# Some kernels differ from their formulas on purpose, so that a test can tell which one ran.
version: 2
prefix: toy
package: toy_tables
