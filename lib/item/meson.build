item = declare_dependency(dependencies: [base, proto, yyjson])
