-- Run once on the primary: psql -v password=SECRET -f replicator.sql
CREATE ROLE replicator LOGIN REPLICATION PASSWORD :'password';
GRANT EXECUTE ON FUNCTION
    pg_ls_dir(text, boolean, boolean),
    pg_stat_file(text, boolean),
    pg_read_binary_file(text),
    pg_read_binary_file(text, bigint, bigint, boolean)
TO replicator;
ALTER SYSTEM SET wal_log_hints = on;
ALTER SYSTEM SET wal_keep_size = '1GB';
