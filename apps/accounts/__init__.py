"""Users, roles and permissions, tokens, LDAP and the audit log."""
