# Ops of each kind from the built-in spec, under other names, on the platform's math.
version: 2
prefix: own
package: own_tables
math: native
