# yaml-language-server: $schema=generated/opgen.schema.json
version: 1
# The Python package, and the namespace under torch.ops.
package: {{ cookiecutter.package }}
# The chips whose sources are kept in generated/.
socs: [ascend910b]
