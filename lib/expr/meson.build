expr = declare_dependency(dependencies: item)
