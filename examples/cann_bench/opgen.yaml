version: 1
package: cann_bench
socs: [ascend910b, ascend950]
