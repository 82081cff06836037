package apiserver

import api "loghealth.dev/loghealth/api/v1alpha1"

// datastoreErrors are those of SQLite, dqlite, MySQL and PostgreSQL, which kine passes on as etcd's.
// None is what a database says to a caller that has left.
var datastoreErrors = []knownError{
	{"disk I/O error", api.CauseDatastoreDisk},
	{"database or disk is full", api.CauseDatastoreDisk},
	{"database disk image is malformed", api.CauseDatastoreDisk},
	{"unable to open database file", api.CauseDatastoreDisk},
	{"attempt to write a readonly database", api.CauseDatastoreDisk},
	{"could not extend file", api.CauseDatastoreDisk},
	{"database is locked", api.CauseDatastoreFailed},
	{"database table is locked", api.CauseDatastoreFailed},
	{"no available dqlite leader", api.CauseDatastoreFailed},
	{"Too many connections", api.CauseDatastoreFailed},
	{"too many clients", api.CauseDatastoreFailed},
	{"remaining connection slots are reserved", api.CauseDatastoreFailed},
	{"Lock wait timeout exceeded", api.CauseDatastoreFailed},
	{"the database system is", api.CauseDatastoreFailed},
	{"read-only transaction", api.CauseDatastoreFailed},
	{"password authentication failed", api.CauseDatastoreFailed},
	{"Access denied", api.CauseDatastoreFailed},
}
