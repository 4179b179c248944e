"""A test that is one script. Unlike sh_test, it needs no other module."""

def _script_test(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = ctx.file.src, is_executable = True)
    return DefaultInfo(executable = program)

script_test = rule(_script_test, test = True, attrs = {"src": attr.label(allow_single_file = True)})
