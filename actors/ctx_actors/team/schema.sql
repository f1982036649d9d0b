-- Version 1 of a team's database.
--
-- A space is one project's records (`project:NAME`) or one login's own (`user:LOGIN`). Members read `records`
-- under row security, and nobody but the owner may write a table: every change goes through `write`.
--
-- `write` locks its space's row before it numbers its changes, and the lock lasts until the commit. So the
-- numbers of one space become visible in order, however the transactions overlap, and a client that has read
-- up to a number can never miss a lower one. Unlike transaction ids, the numbers survive a dump and restore.

DO $$
DECLARE name text;
BEGIN
    -- Roles belong to the server, so another database on it may have made them.
    FOREACH name IN ARRAY ARRAY['ctx_reader', 'ctx_writer', 'ctx_admin'] LOOP
        IF to_regrole(name) IS NULL THEN
            EXECUTE format('CREATE ROLE %I NOLOGIN', name);
        END IF;
    END LOOP;
END $$;

CREATE SCHEMA ctx_team;

CREATE TABLE ctx_team.version (version integer NOT NULL);
INSERT INTO ctx_team.version VALUES (1);

CREATE TABLE ctx_team.spaces (name text PRIMARY KEY, head bigint NOT NULL DEFAULT 0);

CREATE TABLE ctx_team.members (
    space text REFERENCES ctx_team.spaces,
    -- A login, or a group of logins.
    login regrole,
    role text NOT NULL CHECK (role IN ('reader', 'writer', 'admin')),
    PRIMARY KEY (space, login)
);

CREATE TABLE ctx_team.records (
    space text REFERENCES ctx_team.spaces,
    id text CHECK (length(id) BETWEEN 1 AND 512),
    seq bigint NOT NULL,
    kind text CHECK (length(kind) <= 64),
    revision text CHECK (revision ~ '^[0-9a-f]{16}$'),
    earlier text[] NOT NULL DEFAULT '{}',
    -- The record's JSON in UTF-8, as bytes, since a hash covers its key order. Null once it is withdrawn.
    body bytea CHECK (octet_length(body) <= 6 * 1024 * 1024),
    forgotten boolean NOT NULL,
    author text NOT NULL,
    PRIMARY KEY (space, id),
    UNIQUE (space, seq)
);

-- Who wrote when. A client also checks its cursor against `mark`, which a database that was put back to an
-- earlier state does not have, even once its numbers have caught up.
CREATE TABLE ctx_team.pushes (
    space text REFERENCES ctx_team.spaces,
    last_seq bigint,
    mark uuid NOT NULL DEFAULT gen_random_uuid(),
    author text NOT NULL DEFAULT session_user,
    at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (space, last_seq)
);

-- Each space that the caller may enter, with their strongest role in it.
CREATE FUNCTION ctx_team.access() RETURNS TABLE (space text, role text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    (
        SELECT DISTINCT ON (m.space) m.space, m.role FROM ctx_team.members AS m
        WHERE pg_has_role(session_user, m.login::oid, 'MEMBER')
        ORDER BY m.space, array_position(ARRAY['admin', 'writer', 'reader'], m.role)
    )
    UNION ALL SELECT 'user:' || session_user, 'writer'
$$;

CREATE FUNCTION ctx_team.require(target text, VARIADIC roles text[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM ctx_team.access() AS a WHERE a.space = target AND a.role = ANY (roles)) THEN
        RAISE insufficient_privilege USING MESSAGE = format('%s is no %s of %s', session_user, roles[1], target);
    END IF;
END $$;

-- An action is `send`, `withdraw` or `forget`. A change whose base is not the revision held is skipped, and
-- its sender merges first. A tombstone needs no base, and nothing replaces one. What was withdrawn is
-- sent again only by whoever withdrew it. Returns the actions taken.
CREATE FUNCTION ctx_team.write(
    target text, ids text[], actions text[], bases text[], kinds text[], revisions text[], bodies bytea[]
) RETURNS text[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    before bigint;
    taken text[];
BEGIN
    PERFORM ctx_team.require(target, 'writer', 'admin');
    INSERT INTO ctx_team.spaces (name) VALUES (target) ON CONFLICT DO NOTHING;
    SELECT head INTO before FROM ctx_team.spaces WHERE name = target FOR NO KEY UPDATE;

    WITH change AS (
        SELECT c.*, old.kind AS held_kind, old.revision AS held, coalesce(old.earlier, '{}') AS earlier
        FROM unnest(ids, actions, bases, kinds, revisions, bodies)
            WITH ORDINALITY AS c (id, action, base, kind, revision, body, place)
        -- The limit keeps this a look-up of each id, whatever the planner believes of the table's size.
        LEFT JOIN LATERAL (
            SELECT r.id, r.kind, r.revision, r.earlier, r.forgotten, r.author, r.body IS NULL AS empty
            FROM ctx_team.records AS r WHERE r.space = target AND r.id = c.id LIMIT 1
        ) AS old ON true
        WHERE old.forgotten IS NOT TRUE AND CASE c.action
            WHEN 'forget' THEN true
            WHEN 'withdraw' THEN old.revision = c.base AND NOT old.empty
            WHEN 'send' THEN (old.id IS NULL OR old.revision = c.base)
                AND (old.empty IS NOT TRUE OR old.author = session_user)
                AND c.revision IS NOT NULL AND c.body IS NOT NULL
        END
    ), written AS (
        INSERT INTO ctx_team.records (space, id, seq, kind, revision, earlier, body, forgotten, author)
        SELECT
            target, c.id, before + row_number() OVER (ORDER BY c.place),
            CASE c.action WHEN 'send' THEN c.kind WHEN 'withdraw' THEN c.held_kind END,
            CASE c.action WHEN 'send' THEN c.revision WHEN 'withdraw' THEN c.held END,
            CASE c.action WHEN 'send' THEN array_remove(c.earlier || nullif(c.held, c.revision), NULL)
                WHEN 'withdraw' THEN c.earlier ELSE '{}' END,
            CASE c.action WHEN 'send' THEN c.body END,
            c.action = 'forget', session_user
        FROM change AS c
        ON CONFLICT (space, id) DO UPDATE SET
            seq = excluded.seq, kind = excluded.kind, revision = excluded.revision, earlier = excluded.earlier,
            body = excluded.body, forgotten = excluded.forgotten, author = excluded.author
    )
    SELECT coalesce(array_agg(c.action), '{}') INTO taken FROM change AS c;

    IF cardinality(taken) > 0 THEN
        UPDATE ctx_team.spaces SET head = before + cardinality(taken) WHERE name = target;
        INSERT INTO ctx_team.pushes (space, last_seq) VALUES (target, before + cardinality(taken));
        -- Any login may listen on any channel, so this says nothing but "look".
        PERFORM pg_notify('ctx_' || left(encode(sha256(convert_to(target, 'UTF8')), 'hex'), 32), '');
    END IF;
    RETURN taken;
END $$;

-- So that one who may only read a project can still keep their own Memory.
CREATE FUNCTION ctx_team.write_own(
    ids text[], actions text[], bases text[], kinds text[], revisions text[], bodies bytea[]
) RETURNS text[]
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT ctx_team.write('user:' || session_user, ids, actions, bases, kinds, revisions, bodies)
$$;

-- A null role takes the login out of the project.
CREATE FUNCTION ctx_team.set_role(target text, who text, new_role text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE member regrole := to_regrole(quote_ident(who));
BEGIN
    PERFORM ctx_team.require(target, 'admin');
    IF member IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('the database has no login %s', who);
    END IF;
    PERFORM FROM ctx_team.spaces WHERE name = target FOR NO KEY UPDATE;
    DELETE FROM ctx_team.members WHERE space = target AND login = member;
    IF new_role IS NOT NULL THEN
        INSERT INTO ctx_team.members VALUES (target, member, new_role);
        IF NOT pg_has_role(member::oid, ('ctx_' || new_role)::name, 'USAGE') THEN
            BEGIN
                EXECUTE format('GRANT %I TO %s', 'ctx_' || new_role, member);
            EXCEPTION WHEN insufficient_privilege THEN
                RAISE insufficient_privilege USING MESSAGE = format(
                    'its owner may not grant roles; have a superuser run: '
                    'GRANT ctx_reader, ctx_writer, ctx_admin TO %I WITH ADMIN OPTION', current_user
                );
            END;
        END IF;
    END IF;
    IF NOT EXISTS (SELECT FROM ctx_team.members WHERE space = target AND role = 'admin') THEN
        RAISE restrict_violation USING MESSAGE = 'a project keeps at least one admin';
    END IF;
END $$;

ALTER TABLE ctx_team.records ENABLE ROW LEVEL SECURITY;
ALTER TABLE ctx_team.pushes ENABLE ROW LEVEL SECURITY;
ALTER TABLE ctx_team.members ENABLE ROW LEVEL SECURITY;
CREATE POLICY within ON ctx_team.records FOR SELECT USING (space IN (SELECT a.space FROM ctx_team.access() AS a));
CREATE POLICY within ON ctx_team.pushes FOR SELECT USING (space IN (SELECT a.space FROM ctx_team.access() AS a));
CREATE POLICY within ON ctx_team.members FOR SELECT USING (space IN (SELECT a.space FROM ctx_team.access() AS a));

-- A role says what a login may attempt, and `members` says where.
REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ctx_team FROM PUBLIC;
GRANT USAGE ON SCHEMA ctx_team TO ctx_reader, ctx_writer, ctx_admin;
GRANT SELECT ON ctx_team.version, ctx_team.records, ctx_team.pushes, ctx_team.members
    TO ctx_reader, ctx_writer, ctx_admin;
GRANT EXECUTE ON FUNCTION ctx_team.access, ctx_team.write_own TO ctx_reader, ctx_writer, ctx_admin;
GRANT EXECUTE ON FUNCTION ctx_team.write TO ctx_writer, ctx_admin;
GRANT EXECUTE ON FUNCTION ctx_team.set_role TO ctx_admin;
