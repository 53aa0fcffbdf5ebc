version: 1
package: llama_ops
socs: [ascend910b]
