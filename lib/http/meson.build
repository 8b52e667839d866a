http = declare_dependency(
  link_with: static_library(
    'http',
    files('canonical.c', 'client.c', 'connection.c', 'date.c', 'encoding.c', 'header.c', 'reader.c',
          'server.c', 'signature.c', 'signer.c', 'url.c'),
    dependencies: [base, crypto, deflate, llhttp],
  ),
  dependencies: [base, crypto, deflate, llhttp],
)
