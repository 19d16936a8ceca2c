


SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;


CREATE SCHEMA turnlog;


SET default_tablespace = '';

SET default_table_access_method = heap;


CREATE TABLE turnlog.blobs (
    session bigint NOT NULL,
    hash text NOT NULL COLLATE pg_catalog."C",
    bytes bytea NOT NULL
);



CREATE TABLE turnlog.ephemeral_usage (
    key text NOT NULL,
    "time" text NOT NULL COLLATE pg_catalog."C",
    scope text COLLATE pg_catalog."C",
    body text NOT NULL
);



CREATE TABLE turnlog.format (
    version integer NOT NULL
);



CREATE TABLE turnlog.notes (
    session bigint NOT NULL,
    seq integer NOT NULL,
    body text NOT NULL
);



CREATE TABLE turnlog.records (
    session bigint NOT NULL,
    seq integer NOT NULL,
    message_id text,
    body text NOT NULL
);



CREATE TABLE turnlog.requests (
    session bigint NOT NULL,
    key text NOT NULL,
    seq integer NOT NULL,
    body text NOT NULL
);



CREATE TABLE turnlog.sessions (
    n bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    parent bigint,
    holder text,
    fence integer NOT NULL,
    leased_until timestamp with time zone,
    running boolean NOT NULL,
    revision integer NOT NULL,
    window_from integer NOT NULL,
    fold text NOT NULL,
    scope text COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    source text NOT NULL,
    source_id text COLLATE pg_catalog."C",
    parent_id text COLLATE pg_catalog."C",
    is_root integer GENERATED ALWAYS AS (((parent IS NULL))::integer) STORED,
    is_derived boolean NOT NULL,
    created text NOT NULL COLLATE pg_catalog."C",
    updated text NOT NULL COLLATE pg_catalog."C",
    archived integer NOT NULL,
    profile text,
    grp text,
    models text[] NOT NULL,
    branches text[] NOT NULL,
    fields text[] NOT NULL
);



ALTER TABLE turnlog.sessions ALTER COLUMN n ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME turnlog.sessions_n_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);



CREATE TABLE turnlog.words (
    session bigint NOT NULL,
    seq integer NOT NULL,
    part integer NOT NULL,
    role integer NOT NULL,
    "time" bigint NOT NULL,
    words tsvector NOT NULL
);



INSERT INTO turnlog.blobs VALUES (1, '37f761f0150f821f841b534975464f646048221917bd15bf28a450b4de215d18', '\x6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a6f6b0a4641494c3a2074696d656f757420616674657220333020730a');
INSERT INTO turnlog.blobs VALUES (1, '6b7fa434f92a8b80aab02d9bf1a12e49ffcae424e4013a1c4f68b67e3d2bbcd0', '\x89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c4890000000d4944415478da6364f8cf500f00038601805a347d6b0000000049454e44ae426082');



INSERT INTO turnlog.ephemeral_usage VALUES ('9f8c05f6-a6e9-4514-8389-58fde874fb6c        1', '2027-01-02T13:26:52.332Z', 'user-12', '{"type":"usage","session":"chat","workdir":"/tmp/wt/lead","scope":"user-12","usage":{"key":"20270102-132652-2eba15ea:3","input":9,"output":5,"cacheRead":0,"cacheWrite":0}}');



INSERT INTO turnlog.format VALUES (1);



INSERT INTO turnlog.notes VALUES (1, 1, '{"seq":1,"time":"2027-01-02T13:26:44.251Z","type":"header","format":1}');
INSERT INTO turnlog.notes VALUES (1, 2, '{"seq":2,"time":"2027-01-02T13:26:44.251Z","type":"note","agent":"default","name":"handoff/ci.md","revision":1,"mode":"write","content":"Raise the limit.","after":7,"callId":"toolu_note"}');



INSERT INTO turnlog.records VALUES (1, 1, NULL, '{"seq":1,"time":"2027-01-02T13:26:44.124Z","type":"header","format":1,"id":"20270102-132644-7b35e6fe","source":"turnlog","name":"main","workdir":"/tmp/turnlog-sample/project"}');
INSERT INTO turnlog.records VALUES (1, 2, NULL, '{"seq":2,"time":"2027-01-02T13:26:44.149Z","type":"step","rules":1,"cause":"configure","from":0,"stubsBefore":0,"mediaBefore":0,"digest":"","recap":{"messages":0,"turns":0,"prompts":[],"open":[],"files":[],"commands":[],"errors":[],"artifacts":[]},"instructions":[],"pins":[],"setup":{"system":"Be careful.","tools":[{"name":"history","description":"Read this session''s earlier messages, tool calls and whole tool results, including those that are no longer in your context. search_contents(query) finds items, newest first. read_item(item_id) gives one whole or, with a match''s read_cursor as its cursor, from the match on. list_windows gives the stretches between compactions, and list_items(window_id) the items of one.","input_schema":{"type":"object","properties":{"action":{"type":"string","enum":["list_windows","list_items","read_item","search_contents"]},"query":{"type":"string","description":"For search_contents: plain text, found in any case.","minLength":1,"maxLength":1000},"item_id":{"type":"string","description":"For read_item."},"window_id":{"type":"string","description":"For list_items."},"cursor":{"type":"string","description":"The next_cursor of the last reply, to go on from there. Keep the other fields the same."},"limit":{"type":"integer","description":"The most entries. 20 unless given; a search gives 20 at most.","minimum":1,"maximum":50}},"required":["action"],"additionalProperties":false}}]}}');
INSERT INTO turnlog.records VALUES (1, 3, NULL, '{"seq":3,"time":"2027-01-02T13:26:44.158Z","type":"step","rules":1,"cause":"pin","from":0,"stubsBefore":0,"mediaBefore":0,"digest":"","recap":{"messages":0,"turns":0,"prompts":[],"open":[],"files":[],"commands":[],"errors":[],"artifacts":[]},"instructions":[],"pins":[{"id":1,"text":"Never touch the migrations."}],"setup":{"system":"Be careful.","tools":[{"name":"history","description":"Read this session''s earlier messages, tool calls and whole tool results, including those that are no longer in your context. search_contents(query) finds items, newest first. read_item(item_id) gives one whole or, with a match''s read_cursor as its cursor, from the match on. list_windows gives the stretches between compactions, and list_items(window_id) the items of one.","input_schema":{"type":"object","properties":{"action":{"type":"string","enum":["list_windows","list_items","read_item","search_contents"]},"query":{"type":"string","description":"For search_contents: plain text, found in any case.","minLength":1,"maxLength":1000},"item_id":{"type":"string","description":"For read_item."},"window_id":{"type":"string","description":"For list_items."},"cursor":{"type":"string","description":"The next_cursor of the last reply, to go on from there. Keep the other fields the same."},"limit":{"type":"integer","description":"The most entries. 20 unless given; a search gives 20 at most.","minimum":1,"maximum":50}},"required":["action"],"additionalProperties":false}}]}}');
INSERT INTO turnlog.records VALUES (1, 4, NULL, '{"seq":4,"time":"2027-01-02T13:26:44.162Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 1, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 5, NULL, '{"seq":5,"time":"2027-01-02T13:26:44.164Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-1"}},{"type":"tool_call","id":"toolu_1","name":"bash","input":{"command":"make test-1"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_1_a","extra":{"type":"message"},"usage":{"key":"msg_main_1_a","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":11,"output_tokens":20,"cache_read_input_tokens":100}}}');
INSERT INTO turnlog.records VALUES (1, 6, NULL, '{"seq":6,"time":"2027-01-02T13:26:44.197Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_1","content":[{"type":"text","text":"status=ok path=.turnlog/artifacts/37f761f0150f821f.txt artifact=37f761f0150f821f bytes=3625 lines=1201\n--- excerpt (read_artifact has the whole) ---\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\n--- omitted: 859 lines, 2577 characters ---\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nok\nFAIL: timeout after 30 s"}],"shape":"string","artifact":{"blob":"37f761f0150f821f841b534975464f646048221917bd15bf28a450b4de215d18","bytes":3625,"lines":1201}}],"origin":"anthropic","blobs":["37f761f0150f821f841b534975464f646048221917bd15bf28a450b4de215d18"]}');
INSERT INTO turnlog.records VALUES (1, 7, NULL, '{"seq":7,"time":"2027-01-02T13:26:44.202Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 1 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_1_b","extra":{"type":"message"},"usage":{"key":"msg_main_1_b","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":11,"output_tokens":20,"cache_read_input_tokens":100}}}');
INSERT INTO turnlog.records VALUES (1, 8, NULL, '{"seq":8,"time":"2027-01-02T13:26:44.509Z","type":"compaction","summary":"# Handoff\n\nThis stands in for 4 earlier messages. Nothing is lost: read_artifact with the id before-8 gives the earlier conversation, and with any other id, what that id stands for.\n\n## Goal\n\nMend test 1, café 日本語\n\nAnswered: Test 1 passes.\n\n## Commands\n\n- make test-1 (ok)\n\n## Artifacts\n\n- 37f761f0150f821f: bash make test-1 (1201 lines)"}');
INSERT INTO turnlog.records VALUES (1, 27, NULL, '{"seq":27,"time":"2027-01-02T13:26:44.613Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-6"}},{"type":"tool_call","id":"toolu_6","name":"bash","input":{"command":"make test-6"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_6_a","extra":{"type":"message"},"usage":{"key":"msg_main_6_a","input":16,"output":20,"cacheRead":600,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":16,"output_tokens":20,"cache_read_input_tokens":600}}}');
INSERT INTO turnlog.records VALUES (1, 28, NULL, '{"seq":28,"time":"2027-01-02T13:26:44.613Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_6","content":[{"type":"text","text":"6 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 9, NULL, '{"seq":9,"time":"2027-01-02T13:26:44.509Z","type":"step","rules":1,"cause":"compact","from":8,"stubsBefore":0,"mediaBefore":0,"digest":"# Handoff\n\nThis stands in for 4 earlier messages. Nothing is lost: read_artifact with the id before-8 gives the earlier conversation, and with any other id, what that id stands for.\n\n## Goal\n\nMend test 1, café 日本語\n\nAnswered: Test 1 passes.\n\n## Commands\n\n- make test-1 (ok)\n\n## Artifacts\n\n- 37f761f0150f821f: bash make test-1 (1201 lines)","recap":{"messages":4,"turns":1,"prompts":[],"open":[],"files":[],"commands":["make test-1 (ok)"],"errors":[],"artifacts":["37f761f0150f821f: bash make test-1 (1201 lines)"],"first":{"seq":4,"text":"Mend test 1, café 日本語","answer":"Test 1 passes."},"experiences":[]},"instructions":[],"pins":[{"id":1,"text":"Never touch the migrations."}],"setup":{"system":"Be careful.","tools":[{"name":"history","description":"Read this session''s earlier messages, tool calls and whole tool results, including those that are no longer in your context. search_contents(query) finds items, newest first. read_item(item_id) gives one whole or, with a match''s read_cursor as its cursor, from the match on. list_windows gives the stretches between compactions, and list_items(window_id) the items of one.","input_schema":{"type":"object","properties":{"action":{"type":"string","enum":["list_windows","list_items","read_item","search_contents"]},"query":{"type":"string","description":"For search_contents: plain text, found in any case.","minLength":1,"maxLength":1000},"item_id":{"type":"string","description":"For read_item."},"window_id":{"type":"string","description":"For list_items."},"cursor":{"type":"string","description":"The next_cursor of the last reply, to go on from there. Keep the other fields the same."},"limit":{"type":"integer","description":"The most entries. 20 unless given; a search gives 20 at most.","minimum":1,"maximum":50}},"required":["action"],"additionalProperties":false}}]},"compaction":8}');
INSERT INTO turnlog.records VALUES (1, 10, NULL, '{"seq":10,"time":"2027-01-02T13:26:44.539Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 2, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 11, NULL, '{"seq":11,"time":"2027-01-02T13:26:44.547Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-2"}},{"type":"tool_call","id":"toolu_2","name":"bash","input":{"command":"make test-2"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_2_a","extra":{"type":"message"},"usage":{"key":"msg_main_2_a","input":12,"output":20,"cacheRead":200,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":12,"output_tokens":20,"cache_read_input_tokens":200}}}');
INSERT INTO turnlog.records VALUES (1, 12, NULL, '{"seq":12,"time":"2027-01-02T13:26:44.562Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_2","content":[{"type":"text","text":"2 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 13, NULL, '{"seq":13,"time":"2027-01-02T13:26:44.568Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 2 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_2_b","extra":{"type":"message"},"usage":{"key":"msg_main_2_b","input":12,"output":20,"cacheRead":200,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":12,"output_tokens":20,"cache_read_input_tokens":200}}}');
INSERT INTO turnlog.records VALUES (1, 14, NULL, '{"seq":14,"time":"2027-01-02T13:26:44.568Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 3, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 15, NULL, '{"seq":15,"time":"2027-01-02T13:26:44.575Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-3"}},{"type":"tool_call","id":"toolu_3","name":"bash","input":{"command":"make test-3"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_3_a","extra":{"type":"message"},"usage":{"key":"msg_main_3_a","input":13,"output":20,"cacheRead":300,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":13,"output_tokens":20,"cache_read_input_tokens":300}}}');
INSERT INTO turnlog.records VALUES (1, 16, NULL, '{"seq":16,"time":"2027-01-02T13:26:44.577Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_3","content":[{"type":"text","text":"3 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 17, NULL, '{"seq":17,"time":"2027-01-02T13:26:44.581Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 3 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_3_b","extra":{"type":"message"},"usage":{"key":"msg_main_3_b","input":13,"output":20,"cacheRead":300,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":13,"output_tokens":20,"cache_read_input_tokens":300}}}');
INSERT INTO turnlog.records VALUES (1, 18, NULL, '{"seq":18,"time":"2027-01-02T13:26:44.583Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 4, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 19, NULL, '{"seq":19,"time":"2027-01-02T13:26:44.585Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-4"}},{"type":"tool_call","id":"toolu_4","name":"bash","input":{"command":"make test-4"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_4_a","extra":{"type":"message"},"usage":{"key":"msg_main_4_a","input":14,"output":20,"cacheRead":400,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":14,"output_tokens":20,"cache_read_input_tokens":400}}}');
INSERT INTO turnlog.records VALUES (1, 20, NULL, '{"seq":20,"time":"2027-01-02T13:26:44.586Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_4","content":[{"type":"text","text":"4 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 21, NULL, '{"seq":21,"time":"2027-01-02T13:26:44.586Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 4 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_4_b","extra":{"type":"message"},"usage":{"key":"msg_main_4_b","input":14,"output":20,"cacheRead":400,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":14,"output_tokens":20,"cache_read_input_tokens":400}}}');
INSERT INTO turnlog.records VALUES (1, 22, NULL, '{"seq":22,"time":"2027-01-02T13:26:44.590Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 5, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 23, NULL, '{"seq":23,"time":"2027-01-02T13:26:44.598Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-5"}},{"type":"tool_call","id":"toolu_5","name":"bash","input":{"command":"make test-5"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_5_a","extra":{"type":"message"},"usage":{"key":"msg_main_5_a","input":15,"output":20,"cacheRead":500,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":15,"output_tokens":20,"cache_read_input_tokens":500}}}');
INSERT INTO turnlog.records VALUES (1, 24, NULL, '{"seq":24,"time":"2027-01-02T13:26:44.603Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_5","content":[{"type":"text","text":"5 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 25, NULL, '{"seq":25,"time":"2027-01-02T13:26:44.607Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 5 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_5_b","extra":{"type":"message"},"usage":{"key":"msg_main_5_b","input":15,"output":20,"cacheRead":500,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":15,"output_tokens":20,"cache_read_input_tokens":500}}}');
INSERT INTO turnlog.records VALUES (1, 26, NULL, '{"seq":26,"time":"2027-01-02T13:26:44.612Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 6, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 29, NULL, '{"seq":29,"time":"2027-01-02T13:26:44.614Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 6 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_6_b","extra":{"type":"message"},"usage":{"key":"msg_main_6_b","input":16,"output":20,"cacheRead":600,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":16,"output_tokens":20,"cache_read_input_tokens":600}}}');
INSERT INTO turnlog.records VALUES (1, 30, NULL, '{"seq":30,"time":"2027-01-02T13:26:44.614Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 7, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 31, NULL, '{"seq":31,"time":"2027-01-02T13:26:44.615Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-7"}},{"type":"tool_call","id":"toolu_7","name":"bash","input":{"command":"make test-7"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_7_a","extra":{"type":"message"},"usage":{"key":"msg_main_7_a","input":17,"output":20,"cacheRead":700,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":17,"output_tokens":20,"cache_read_input_tokens":700}}}');
INSERT INTO turnlog.records VALUES (1, 32, NULL, '{"seq":32,"time":"2027-01-02T13:26:44.622Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_7","content":[{"type":"text","text":"7 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 33, NULL, '{"seq":33,"time":"2027-01-02T13:26:44.623Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 7 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_7_b","extra":{"type":"message"},"usage":{"key":"msg_main_7_b","input":17,"output":20,"cacheRead":700,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":17,"output_tokens":20,"cache_read_input_tokens":700}}}');
INSERT INTO turnlog.records VALUES (1, 34, NULL, '{"seq":34,"time":"2027-01-02T13:26:44.625Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 8, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 35, NULL, '{"seq":35,"time":"2027-01-02T13:26:44.628Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-8"}},{"type":"tool_call","id":"toolu_8","name":"bash","input":{"command":"make test-8"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_8_a","extra":{"type":"message"},"usage":{"key":"msg_main_8_a","input":18,"output":20,"cacheRead":800,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":18,"output_tokens":20,"cache_read_input_tokens":800}}}');
INSERT INTO turnlog.records VALUES (1, 36, NULL, '{"seq":36,"time":"2027-01-02T13:26:44.633Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_8","content":[{"type":"text","text":"8 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 37, NULL, '{"seq":37,"time":"2027-01-02T13:26:44.636Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 8 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_8_b","extra":{"type":"message"},"usage":{"key":"msg_main_8_b","input":18,"output":20,"cacheRead":800,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":18,"output_tokens":20,"cache_read_input_tokens":800}}}');
INSERT INTO turnlog.records VALUES (1, 38, NULL, '{"seq":38,"time":"2027-01-02T13:26:44.636Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 9, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 39, NULL, '{"seq":39,"time":"2027-01-02T13:26:44.639Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-9"}},{"type":"tool_call","id":"toolu_9","name":"bash","input":{"command":"make test-9"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_9_a","extra":{"type":"message"},"usage":{"key":"msg_main_9_a","input":19,"output":20,"cacheRead":900,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":19,"output_tokens":20,"cache_read_input_tokens":900}}}');
INSERT INTO turnlog.records VALUES (1, 40, NULL, '{"seq":40,"time":"2027-01-02T13:26:44.640Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_9","content":[{"type":"text","text":"9 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 41, NULL, '{"seq":41,"time":"2027-01-02T13:26:44.641Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 9 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_9_b","extra":{"type":"message"},"usage":{"key":"msg_main_9_b","input":19,"output":20,"cacheRead":900,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":19,"output_tokens":20,"cache_read_input_tokens":900}}}');
INSERT INTO turnlog.records VALUES (1, 42, NULL, '{"seq":42,"time":"2027-01-02T13:26:44.641Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 10, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 43, NULL, '{"seq":43,"time":"2027-01-02T13:26:44.642Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-10"}},{"type":"tool_call","id":"toolu_10","name":"bash","input":{"command":"make test-10"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_10_a","extra":{"type":"message"},"usage":{"key":"msg_main_10_a","input":20,"output":20,"cacheRead":1000,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":20,"output_tokens":20,"cache_read_input_tokens":1000}}}');
INSERT INTO turnlog.records VALUES (1, 44, NULL, '{"seq":44,"time":"2027-01-02T13:26:44.643Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_10","content":[{"type":"text","text":"10 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 45, NULL, '{"seq":45,"time":"2027-01-02T13:26:44.643Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 10 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_10_b","extra":{"type":"message"},"usage":{"key":"msg_main_10_b","input":20,"output":20,"cacheRead":1000,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":20,"output_tokens":20,"cache_read_input_tokens":1000}}}');
INSERT INTO turnlog.records VALUES (1, 46, NULL, '{"seq":46,"time":"2027-01-02T13:26:44.647Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 11, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 47, NULL, '{"seq":47,"time":"2027-01-02T13:26:44.648Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-11"}},{"type":"tool_call","id":"toolu_11","name":"bash","input":{"command":"make test-11"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_11_a","extra":{"type":"message"},"usage":{"key":"msg_main_11_a","input":21,"output":20,"cacheRead":1100,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":21,"output_tokens":20,"cache_read_input_tokens":1100}}}');
INSERT INTO turnlog.records VALUES (1, 48, NULL, '{"seq":48,"time":"2027-01-02T13:26:44.648Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_11","content":[{"type":"text","text":"11 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 49, NULL, '{"seq":49,"time":"2027-01-02T13:26:44.649Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 11 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_11_b","extra":{"type":"message"},"usage":{"key":"msg_main_11_b","input":21,"output":20,"cacheRead":1100,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":21,"output_tokens":20,"cache_read_input_tokens":1100}}}');
INSERT INTO turnlog.records VALUES (1, 50, NULL, '{"seq":50,"time":"2027-01-02T13:26:44.653Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 12, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 51, NULL, '{"seq":51,"time":"2027-01-02T13:26:44.655Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-12"}},{"type":"tool_call","id":"toolu_12","name":"bash","input":{"command":"make test-12"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_12_a","extra":{"type":"message"},"usage":{"key":"msg_main_12_a","input":22,"output":20,"cacheRead":1200,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":22,"output_tokens":20,"cache_read_input_tokens":1200}}}');
INSERT INTO turnlog.records VALUES (1, 52, NULL, '{"seq":52,"time":"2027-01-02T13:26:44.656Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_12","content":[{"type":"text","text":"12 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 53, NULL, '{"seq":53,"time":"2027-01-02T13:26:44.657Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 12 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_12_b","extra":{"type":"message"},"usage":{"key":"msg_main_12_b","input":22,"output":20,"cacheRead":1200,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":22,"output_tokens":20,"cache_read_input_tokens":1200}}}');
INSERT INTO turnlog.records VALUES (1, 54, NULL, '{"seq":54,"time":"2027-01-02T13:26:44.661Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 13, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 55, NULL, '{"seq":55,"time":"2027-01-02T13:26:44.661Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-13"}},{"type":"tool_call","id":"toolu_13","name":"bash","input":{"command":"make test-13"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_13_a","extra":{"type":"message"},"usage":{"key":"msg_main_13_a","input":23,"output":20,"cacheRead":1300,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":23,"output_tokens":20,"cache_read_input_tokens":1300}}}');
INSERT INTO turnlog.records VALUES (1, 56, NULL, '{"seq":56,"time":"2027-01-02T13:26:44.665Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_13","content":[{"type":"text","text":"13 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 57, NULL, '{"seq":57,"time":"2027-01-02T13:26:44.668Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 13 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_13_b","extra":{"type":"message"},"usage":{"key":"msg_main_13_b","input":23,"output":20,"cacheRead":1300,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":23,"output_tokens":20,"cache_read_input_tokens":1300}}}');
INSERT INTO turnlog.records VALUES (1, 58, NULL, '{"seq":58,"time":"2027-01-02T13:26:44.668Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 14, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 59, NULL, '{"seq":59,"time":"2027-01-02T13:26:44.669Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-14"}},{"type":"tool_call","id":"toolu_14","name":"bash","input":{"command":"make test-14"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_14_a","extra":{"type":"message"},"usage":{"key":"msg_main_14_a","input":24,"output":20,"cacheRead":1400,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":24,"output_tokens":20,"cache_read_input_tokens":1400}}}');
INSERT INTO turnlog.records VALUES (1, 60, NULL, '{"seq":60,"time":"2027-01-02T13:26:44.674Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_14","content":[{"type":"text","text":"14 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 61, NULL, '{"seq":61,"time":"2027-01-02T13:26:44.674Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 14 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_14_b","extra":{"type":"message"},"usage":{"key":"msg_main_14_b","input":24,"output":20,"cacheRead":1400,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":24,"output_tokens":20,"cache_read_input_tokens":1400}}}');
INSERT INTO turnlog.records VALUES (1, 62, NULL, '{"seq":62,"time":"2027-01-02T13:26:44.674Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 15, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 63, NULL, '{"seq":63,"time":"2027-01-02T13:26:44.675Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-15"}},{"type":"tool_call","id":"toolu_15","name":"bash","input":{"command":"make test-15"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_15_a","extra":{"type":"message"},"usage":{"key":"msg_main_15_a","input":25,"output":20,"cacheRead":1500,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":25,"output_tokens":20,"cache_read_input_tokens":1500}}}');
INSERT INTO turnlog.records VALUES (1, 64, NULL, '{"seq":64,"time":"2027-01-02T13:26:44.675Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_15","content":[{"type":"text","text":"15 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (1, 65, NULL, '{"seq":65,"time":"2027-01-02T13:26:44.675Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 15 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_main_15_b","extra":{"type":"message"},"usage":{"key":"msg_main_15_b","input":25,"output":20,"cacheRead":1500,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":25,"output_tokens":20,"cache_read_input_tokens":1500}}}');
INSERT INTO turnlog.records VALUES (1, 66, NULL, '{"seq":66,"time":"2027-01-02T13:26:44.678Z","type":"rewind","to":61,"cause":"drop","turns":1}');
INSERT INTO turnlog.records VALUES (1, 67, NULL, '{"seq":67,"time":"2027-01-02T13:26:44.694Z","type":"message","role":"user","content":[{"type":"image","mediaType":"image/png","blob":"6b7fa434f92a8b80aab02d9bf1a12e49ffcae424e4013a1c4f68b67e3d2bbcd0"},{"type":"text","text":"Half an emoji: \ud83d"}],"blobs":["6b7fa434f92a8b80aab02d9bf1a12e49ffcae424e4013a1c4f68b67e3d2bbcd0"]}');
INSERT INTO turnlog.records VALUES (1, 68, NULL, '{"seq":68,"time":"2027-01-02T13:26:45.037Z","type":"status","status":"completed"}');
INSERT INTO turnlog.records VALUES (1, 69, NULL, '{"seq":69,"time":"2027-01-02T13:26:45.220Z","type":"update","group":"release"}');
INSERT INTO turnlog.records VALUES (2, 1, NULL, '{"seq":1,"time":"2027-01-02T13:26:45.071Z","type":"header","format":1,"id":"20270102-132645-a708cd75","source":"turnlog","name":"reviewer","profile":"review","parentId":"20270102-132644-7b35e6fe","workdir":"/tmp/turnlog-sample/project"}');
INSERT INTO turnlog.records VALUES (2, 2, NULL, '{"seq":2,"time":"2027-01-02T13:26:45.078Z","type":"message","role":"user","content":[{"type":"text","text":"Mend test 1, café 日本語"}],"shape":"string","origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (2, 3, NULL, '{"seq":3,"time":"2027-01-02T13:26:45.080Z","type":"message","role":"assistant","content":[{"type":"reasoning","text":"Run them first.","extra":{"signature":"signed-1"}},{"type":"tool_call","id":"toolu_1","name":"bash","input":{"command":"make test-1"}}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_reviewer_1_a","extra":{"type":"message"},"usage":{"key":"msg_reviewer_1_a","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":11,"output_tokens":20,"cache_read_input_tokens":100}}}');
INSERT INTO turnlog.records VALUES (2, 4, NULL, '{"seq":4,"time":"2027-01-02T13:26:45.111Z","type":"message","role":"tool","content":[{"type":"tool_result","callId":"toolu_1","content":[{"type":"text","text":"1 passed"}],"shape":"string"}],"origin":"anthropic"}');
INSERT INTO turnlog.records VALUES (2, 5, NULL, '{"seq":5,"time":"2027-01-02T13:26:45.115Z","type":"message","role":"assistant","content":[{"type":"text","text":"Test 1 passes."}],"origin":"anthropic","provider":"anthropic","model":"claude-sonnet-4-5","responseId":"msg_reviewer_1_b","extra":{"type":"message"},"usage":{"key":"msg_reviewer_1_b","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5","raw":{"input_tokens":11,"output_tokens":20,"cache_read_input_tokens":100}}}');
INSERT INTO turnlog.records VALUES (2, 6, NULL, '{"seq":6,"time":"2027-01-02T13:26:45.116Z","type":"status","status":"idle"}');
INSERT INTO turnlog.records VALUES (3, 1, NULL, '{"seq":1,"time":"2027-01-02T13:26:52.310Z","type":"header","format":1,"id":"20270102-132652-c3e4c9d2","source":"turnlog","scope":"user-12","name":"chat","metadata":{"plan":"free"}}');
INSERT INTO turnlog.records VALUES (3, 2, 'm1', '{"seq":2,"time":"2027-01-02T13:26:52.314Z","type":"message","role":"user","content":[{"type":"text","text":"Why the timeout? \u0000 \ud83d"}],"shape":"string","messageId":"m1"}');
INSERT INTO turnlog.records VALUES (3, 3, NULL, '{"seq":3,"time":"2027-01-02T13:26:52.322Z","type":"message","role":"assistant","content":[{"type":"text","text":"The limit is low."}],"shape":"string","usage":{"input":9,"output":5,"cacheRead":0,"cacheWrite":0,"key":"20270102-132652-c3e4c9d2:3"}}');
INSERT INTO turnlog.records VALUES (3, 4, NULL, '{"seq":4,"time":"2027-01-02T13:26:52.326Z","type":"status","status":"idle"}');



INSERT INTO turnlog.requests VALUES (1, 'bf3a771b23eae88b576b699e2694f5d3', 5, '{"seq":5,"time":"2027-01-02T13:26:44.164Z","key":"msg_main_1_a","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'd5e8f35bea1e62054e19df6d78bea040', 7, '{"seq":7,"time":"2027-01-02T13:26:44.202Z","key":"msg_main_1_b","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'ad5b12caeecf35a75d53da7ac1d67fab', 11, '{"seq":11,"time":"2027-01-02T13:26:44.547Z","key":"msg_main_2_a","input":12,"output":20,"cacheRead":200,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '4caa68e4be24c125a822000dbdfd29b0', 13, '{"seq":13,"time":"2027-01-02T13:26:44.568Z","key":"msg_main_2_b","input":12,"output":20,"cacheRead":200,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '2cbbb19dc799fcaec6fbfcd80e4c4cbd', 15, '{"seq":15,"time":"2027-01-02T13:26:44.575Z","key":"msg_main_3_a","input":13,"output":20,"cacheRead":300,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '59841de58ba4bcb843118deea6c2e69b', 17, '{"seq":17,"time":"2027-01-02T13:26:44.581Z","key":"msg_main_3_b","input":13,"output":20,"cacheRead":300,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'b9a1aec457bd87643c497a649389dec2', 19, '{"seq":19,"time":"2027-01-02T13:26:44.585Z","key":"msg_main_4_a","input":14,"output":20,"cacheRead":400,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '59a62b736a72e1dd49b5b627caffd3e8', 21, '{"seq":21,"time":"2027-01-02T13:26:44.586Z","key":"msg_main_4_b","input":14,"output":20,"cacheRead":400,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'f6c5406e75a3acfa135109c5b2045acf', 23, '{"seq":23,"time":"2027-01-02T13:26:44.598Z","key":"msg_main_5_a","input":15,"output":20,"cacheRead":500,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '60bd433432cc4312714ad6681dbae774', 25, '{"seq":25,"time":"2027-01-02T13:26:44.607Z","key":"msg_main_5_b","input":15,"output":20,"cacheRead":500,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'd0c0f8c2aba04589b8311bf993f9e22c', 27, '{"seq":27,"time":"2027-01-02T13:26:44.613Z","key":"msg_main_6_a","input":16,"output":20,"cacheRead":600,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'f9eaad36a6b5b4ec2960892fd82983fd', 29, '{"seq":29,"time":"2027-01-02T13:26:44.614Z","key":"msg_main_6_b","input":16,"output":20,"cacheRead":600,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '49ca3fd8901427a664b405dd2da8182b', 31, '{"seq":31,"time":"2027-01-02T13:26:44.615Z","key":"msg_main_7_a","input":17,"output":20,"cacheRead":700,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '75ea9dfd8edc234a8847f07ef1475a3a', 33, '{"seq":33,"time":"2027-01-02T13:26:44.623Z","key":"msg_main_7_b","input":17,"output":20,"cacheRead":700,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '53668f26c2d0d388dbe5366397d2b969', 35, '{"seq":35,"time":"2027-01-02T13:26:44.628Z","key":"msg_main_8_a","input":18,"output":20,"cacheRead":800,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '445122cc897e28e9e690cd7ed7c8ece7', 37, '{"seq":37,"time":"2027-01-02T13:26:44.636Z","key":"msg_main_8_b","input":18,"output":20,"cacheRead":800,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '306d865ef4a583e9fdb63bd5b4c3b0be', 39, '{"seq":39,"time":"2027-01-02T13:26:44.639Z","key":"msg_main_9_a","input":19,"output":20,"cacheRead":900,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '7adeef47815b03f29ce7b56f8a669ecd', 41, '{"seq":41,"time":"2027-01-02T13:26:44.641Z","key":"msg_main_9_b","input":19,"output":20,"cacheRead":900,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '042c2d389f5c46f34b4b8474ad46315c', 43, '{"seq":43,"time":"2027-01-02T13:26:44.642Z","key":"msg_main_10_a","input":20,"output":20,"cacheRead":1000,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '33f1a56fa7e406e95c6d271fbc93ef65', 45, '{"seq":45,"time":"2027-01-02T13:26:44.643Z","key":"msg_main_10_b","input":20,"output":20,"cacheRead":1000,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'd39d91c22dc573ee87d7d4ebe0ceee7d', 47, '{"seq":47,"time":"2027-01-02T13:26:44.648Z","key":"msg_main_11_a","input":21,"output":20,"cacheRead":1100,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '8f4dcc0d7edfe0d7c01c8f6596c7ffd1', 49, '{"seq":49,"time":"2027-01-02T13:26:44.649Z","key":"msg_main_11_b","input":21,"output":20,"cacheRead":1100,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '371806070e73f0722482ef9516309dc8', 51, '{"seq":51,"time":"2027-01-02T13:26:44.655Z","key":"msg_main_12_a","input":22,"output":20,"cacheRead":1200,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'ae6a864be0734f92598c6747f53579d1', 53, '{"seq":53,"time":"2027-01-02T13:26:44.657Z","key":"msg_main_12_b","input":22,"output":20,"cacheRead":1200,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'e2189ce657c543bacf9e0610f48d152f', 55, '{"seq":55,"time":"2027-01-02T13:26:44.661Z","key":"msg_main_13_a","input":23,"output":20,"cacheRead":1300,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'e3f88d6fa20ec144c05bbde6d9231d18', 57, '{"seq":57,"time":"2027-01-02T13:26:44.668Z","key":"msg_main_13_b","input":23,"output":20,"cacheRead":1300,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'fe7c278038ec32ab1a50f93b4d961575', 59, '{"seq":59,"time":"2027-01-02T13:26:44.669Z","key":"msg_main_14_a","input":24,"output":20,"cacheRead":1400,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '96429aa74e878425d5732a057314e088', 61, '{"seq":61,"time":"2027-01-02T13:26:44.674Z","key":"msg_main_14_b","input":24,"output":20,"cacheRead":1400,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, 'a6dc65ad460a4096f0ee0301070f6837', 63, '{"seq":63,"time":"2027-01-02T13:26:44.675Z","key":"msg_main_15_a","input":25,"output":20,"cacheRead":1500,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (1, '946a0803a932acf45e1b0aa99883d3c9', 65, '{"seq":65,"time":"2027-01-02T13:26:44.675Z","key":"msg_main_15_b","input":25,"output":20,"cacheRead":1500,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (2, '3224745402ccbcd5a0698501668b2de4', 3, '{"seq":3,"time":"2027-01-02T13:26:45.080Z","key":"msg_reviewer_1_a","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (2, '35af7757f02520801e28abcb7f74f778', 5, '{"seq":5,"time":"2027-01-02T13:26:45.115Z","key":"msg_reviewer_1_b","input":11,"output":20,"cacheRead":100,"cacheWrite":0,"model":"claude-sonnet-4-5"}');
INSERT INTO turnlog.requests VALUES (3, 'b32669b1e947c78b2b36e0982afaa800', 3, '{"seq":3,"time":"2027-01-02T13:26:52.322Z","key":"20270102-132652-c3e4c9d2:3","input":9,"output":5,"cacheRead":0,"cacheWrite":0}');



INSERT INTO turnlog.sessions OVERRIDING SYSTEM VALUE VALUES (1, '20270102-132644-7b35e6fe', NULL, NULL, 1, NULL, true, 69, 8, '{"version":14,"state":{"source":"turnlog","revision":69,"status":"completed","turns":16,"messages":61,"toolCalls":15,"toolResults":15,"createdAt":"2027-01-02T13:26:44.124Z","name":"main","workdir":"/tmp/turnlog-sample/project","updatedAt":"2027-01-02T13:26:44.694Z","lastSpoken":67,"ended":"answered","provider":"anthropic","model":"claude-sonnet-4-5","turn":{"number":16,"seq":67,"prompt":"Half an emoji: �"},"firstPrompt":"Mend test 1, café 日本語","models":["claude-sonnet-4-5"],"group":"release"},"billing":{},"limits":{"reports":[]},"own":{"input":540,"output":600,"cacheRead":24000,"cacheWrite":0,"requests":30,"cost":0,"priced":0,"unpriced":30},"inherited":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"requests":0,"cost":0,"priced":0,"unpriced":0}}', NULL, 'main', 'turnlog', NULL, NULL, DEFAULT, false, '2027-01-02T13:26:44.124Z', '2027-01-02T13:26:44.694Z', 0, NULL, 'release', '{claude-sonnet-4-5}', '{}', '{}');
INSERT INTO turnlog.sessions OVERRIDING SYSTEM VALUE VALUES (2, '20270102-132645-a708cd75', 1, NULL, 1, NULL, true, 6, 0, '{"version":14,"state":{"source":"turnlog","revision":6,"status":"idle","turns":1,"messages":4,"toolCalls":1,"toolResults":1,"createdAt":"2027-01-02T13:26:45.071Z","name":"reviewer","profile":"review","workdir":"/tmp/turnlog-sample/project","parentId":"20270102-132644-7b35e6fe","updatedAt":"2027-01-02T13:26:45.115Z","lastSpoken":5,"ended":"answered","provider":"anthropic","model":"claude-sonnet-4-5","turn":{"number":1,"seq":2,"prompt":"Mend test 1, café 日本語"},"firstPrompt":"Mend test 1, café 日本語","models":["claude-sonnet-4-5"]},"billing":{},"limits":{"reports":[]},"own":{"input":22,"output":40,"cacheRead":200,"cacheWrite":0,"requests":2,"cost":0,"priced":0,"unpriced":2},"inherited":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"requests":0,"cost":0,"priced":0,"unpriced":0}}', NULL, 'reviewer', 'turnlog', NULL, '20270102-132644-7b35e6fe', DEFAULT, false, '2027-01-02T13:26:45.071Z', '2027-01-02T13:26:45.115Z', 0, 'review', NULL, '{claude-sonnet-4-5}', '{}', '{}');
INSERT INTO turnlog.sessions OVERRIDING SYSTEM VALUE VALUES (3, '20270102-132652-c3e4c9d2', NULL, NULL, 1, NULL, true, 4, 0, '{"version":14,"state":{"source":"turnlog","revision":4,"status":"idle","turns":1,"messages":2,"toolCalls":0,"toolResults":0,"createdAt":"2027-01-02T13:26:52.310Z","scope":"user-12","name":"chat","metadata":{"plan":"free"},"updatedAt":"2027-01-02T13:26:52.322Z","lastSpoken":3,"ended":"answered","turn":{"number":1,"seq":2,"prompt":"Why the timeout? \u0000 �"},"firstPrompt":"Why the timeout? \u0000 �"},"billing":{},"limits":{"reports":[]},"own":{"input":9,"output":5,"cacheRead":0,"cacheWrite":0,"requests":1,"cost":0,"priced":0,"unpriced":1},"inherited":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"requests":0,"cost":0,"priced":0,"unpriced":0}}', 'user-12', 'chat', 'turnlog', NULL, NULL, DEFAULT, false, '2027-01-02T13:26:52.310Z', '2027-01-02T13:26:52.322Z', 0, NULL, NULL, '{}', '{}', '{a8cdb81d0a33b4b1ca4f54ae78fdcd16}');



INSERT INTO turnlog.words VALUES (1, 4, 0, 2, 1798896404, '''1'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 5, 0, 1, 1798896404, '''1'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 6, 0, 0, 1798896404, '''ok'':1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99,100,101,102,103,104,105,106,107,108,109,110,111,112,113,114,115,116,117,118,119,120,121,122,123,124,125,126,127,128,129,130,131,132,133,134,135,136,137,138,139,140,141,142,143,144,145,146,147,148,149,150,151,152,153,154,155,156,157,158,159,160,161,162,163,164,165,166,167,168,169,170,171,172,173,174,175,176,177,178,179,180,181,182,183,184,185,186,187,188,189,190,191,192,193,194,195,196,197,198,199,200,201,202,203,204,205,206,207,208,209,210,211,212,213,214,215,216,217,218,219,220,221,222,223,224,225,226,227,228,229,230,231,232,233,234,235,236,237,238,239,240,241,242,243,244,245,246,247,248,249,250,251,252,253,254,255');
INSERT INTO turnlog.words VALUES (1, 6, 1, 0, 1798896404, '''30'':89 ''after'':88 ''fail'':86 ''ok'':1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85 ''s'':90 ''timeout'':87');
INSERT INTO turnlog.words VALUES (1, 7, 0, 1, 1798896404, '''1'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 8, 0, 3, 1798896404, '''1'':36,43,48,55 ''1201'':56 ''37f761f0150f821f'':51 ''4'':6 ''8'':18 ''and'':23 ''answered'':41 ''any'':25 ''artifact'':13 ''artifacts'':50 ''bash'':52 ''before'':17 ''cafe'':37 ''commands'':45 ''conversation'':22 ''earlier'':7,21 ''for'':5,32 ''gives'':19 ''goal'':33 ''handoff'':1 ''id'':16,27,30 ''in'':4 ''is'':10 ''lines'':57 ''lost'':11 ''make'':46,53 ''mend'':34 ''messages'':8 ''nothing'':9 ''ok'':49 ''other'':26 ''passes'':44 ''read'':12 ''stands'':3,31 ''test'':35,42,47,54 ''that'':29 ''the'':15,20 ''this'':2 ''what'':28 ''with'':14,24 ''日'':38 ''本'':39 ''語'':40');
INSERT INTO turnlog.words VALUES (1, 10, 0, 2, 1798896404, '''2'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 11, 0, 1, 1798896404, '''2'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 12, 0, 0, 1798896404, '''2'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 13, 0, 1, 1798896404, '''2'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 14, 0, 2, 1798896404, '''3'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 15, 0, 1, 1798896404, '''3'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 16, 0, 0, 1798896404, '''3'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 17, 0, 1, 1798896404, '''3'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 18, 0, 2, 1798896404, '''4'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 19, 0, 1, 1798896404, '''4'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 20, 0, 0, 1798896404, '''4'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 21, 0, 1, 1798896404, '''4'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 22, 0, 2, 1798896404, '''5'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 23, 0, 1, 1798896404, '''5'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 24, 0, 0, 1798896404, '''5'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 25, 0, 1, 1798896404, '''5'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 26, 0, 2, 1798896404, '''6'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 27, 0, 1, 1798896404, '''6'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 28, 0, 0, 1798896404, '''6'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 29, 0, 1, 1798896404, '''6'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 30, 0, 2, 1798896404, '''7'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 31, 0, 1, 1798896404, '''7'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 32, 0, 0, 1798896404, '''7'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 33, 0, 1, 1798896404, '''7'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 34, 0, 2, 1798896404, '''8'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 35, 0, 1, 1798896404, '''8'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 36, 0, 0, 1798896404, '''8'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 37, 0, 1, 1798896404, '''8'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 38, 0, 2, 1798896404, '''9'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 39, 0, 1, 1798896404, '''9'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 40, 0, 0, 1798896404, '''9'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 41, 0, 1, 1798896404, '''9'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 42, 0, 2, 1798896404, '''10'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 43, 0, 1, 1798896404, '''10'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 44, 0, 0, 1798896404, '''10'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 45, 0, 1, 1798896404, '''10'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 46, 0, 2, 1798896404, '''11'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 47, 0, 1, 1798896404, '''11'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 48, 0, 0, 1798896404, '''11'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 49, 0, 1, 1798896404, '''11'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 50, 0, 2, 1798896404, '''12'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 51, 0, 1, 1798896404, '''12'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 52, 0, 0, 1798896404, '''12'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 53, 0, 1, 1798896404, '''12'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 54, 0, 2, 1798896404, '''13'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 55, 0, 1, 1798896404, '''13'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 56, 0, 0, 1798896404, '''13'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 57, 0, 1, 1798896404, '''13'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 58, 0, 2, 1798896404, '''14'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 59, 0, 1, 1798896404, '''14'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 60, 0, 0, 1798896404, '''14'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 61, 0, 1, 1798896404, '''14'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 62, 0, 2, 1798896404, '''15'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (1, 63, 0, 1, 1798896404, '''15'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (1, 64, 0, 0, 1798896404, '''15'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (1, 65, 0, 1, 1798896404, '''15'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (1, 67, 0, 2, 1798896404, '''an'':2B ''emoji'':3B ''half'':1B');
INSERT INTO turnlog.words VALUES (1, -1, 0, 3, 0, '''1'':4A ''cafe'':5A ''main'':1A ''mend'':2A ''test'':3A ''日'':6A ''本'':7A ''語'':8A');
INSERT INTO turnlog.words VALUES (2, 2, 0, 2, 1798896405, '''1'':3B ''cafe'':4B ''mend'':1B ''test'':2B ''日'':5B ''本'':6B ''語'':7B');
INSERT INTO turnlog.words VALUES (2, 3, 0, 1, 1798896405, '''1'':8 ''bash'':4 ''command'':5 ''first'':3 ''make'':6 ''run'':1 ''test'':7 ''them'':2');
INSERT INTO turnlog.words VALUES (2, 4, 0, 0, 1798896405, '''1'':1 ''passed'':2');
INSERT INTO turnlog.words VALUES (2, 5, 0, 1, 1798896405, '''1'':2B ''passes'':3B ''test'':1B');
INSERT INTO turnlog.words VALUES (2, -1, 0, 3, 0, '''1'':4A ''cafe'':5A ''mend'':2A ''reviewer'':1A ''test'':3A ''日'':6A ''本'':7A ''語'':8A');
INSERT INTO turnlog.words VALUES (3, 2, 0, 2, 1798896412, '''the'':2B ''timeout'':3B ''why'':1B ''~70e39ab543f5''');
INSERT INTO turnlog.words VALUES (3, -1, 0, 3, 0, '''chat'':1A ''the'':3A ''timeout'':4A ''why'':2A ''~70e39ab543f5''');
INSERT INTO turnlog.words VALUES (3, 3, 0, 1, 1798896412, '''is'':3B ''limit'':2B ''low'':4B ''the'':1B ''~70e39ab543f5''');



SELECT pg_catalog.setval('turnlog.sessions_n_seq', 3, true);



ALTER TABLE ONLY turnlog.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (session, hash);



ALTER TABLE ONLY turnlog.ephemeral_usage
    ADD CONSTRAINT ephemeral_usage_pkey PRIMARY KEY (key);



ALTER TABLE ONLY turnlog.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (session, seq);



ALTER TABLE ONLY turnlog.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (session, seq);



ALTER TABLE ONLY turnlog.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (session, key);



ALTER TABLE ONLY turnlog.sessions
    ADD CONSTRAINT sessions_id_key UNIQUE (id);



ALTER TABLE ONLY turnlog.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (n);



ALTER TABLE ONLY turnlog.words
    ADD CONSTRAINT words_pkey PRIMARY KEY (session, seq, part);



CREATE INDEX blob_hashes ON turnlog.blobs USING btree (hash);



CREATE INDEX ephemeral_usage_scopes ON turnlog.ephemeral_usage USING btree (scope);



CREATE INDEX record_message_ids ON turnlog.records USING btree (session, message_id) WHERE (message_id IS NOT NULL);



CREATE INDEX session_children ON turnlog.sessions USING btree (parent) WHERE (parent IS NOT NULL);



CREATE INDEX session_copies ON turnlog.sessions USING btree (scope) WHERE is_derived;



CREATE UNIQUE INDEX session_names ON turnlog.sessions USING btree (name, scope) NULLS NOT DISTINCT WHERE (name IS NOT NULL);



CREATE INDEX session_parent_ids ON turnlog.sessions USING btree (parent_id) WHERE (parent_id IS NOT NULL);



CREATE INDEX session_scopes ON turnlog.sessions USING btree (scope, updated, id);



CREATE INDEX session_source_ids ON turnlog.sessions USING hash (source_id) WHERE (source_id IS NOT NULL);



CREATE INDEX word_index ON turnlog.words USING gin (words) WITH (gin_pending_list_limit='256');



ALTER TABLE ONLY turnlog.blobs
    ADD CONSTRAINT blobs_session_fkey FOREIGN KEY (session) REFERENCES turnlog.sessions(n) ON DELETE CASCADE;



ALTER TABLE ONLY turnlog.notes
    ADD CONSTRAINT notes_session_fkey FOREIGN KEY (session) REFERENCES turnlog.sessions(n) ON DELETE CASCADE;



ALTER TABLE ONLY turnlog.records
    ADD CONSTRAINT records_session_fkey FOREIGN KEY (session) REFERENCES turnlog.sessions(n) ON DELETE CASCADE;



ALTER TABLE ONLY turnlog.requests
    ADD CONSTRAINT requests_session_fkey FOREIGN KEY (session) REFERENCES turnlog.sessions(n) ON DELETE CASCADE;



ALTER TABLE ONLY turnlog.sessions
    ADD CONSTRAINT session_parents FOREIGN KEY (parent) REFERENCES turnlog.sessions(n);



ALTER TABLE ONLY turnlog.words
    ADD CONSTRAINT words_session_fkey FOREIGN KEY (session) REFERENCES turnlog.sessions(n) ON DELETE CASCADE;




