SELECT id, title, hits FROM m4vd9_content WHERE state = 1 ORDER BY hits DESC NULLS LAST, id LIMIT 5;

SELECT COUNT(*), MAX("registerDate"), Min(ID) FROM M4VD9_USERS;

SELECT u.name, u."lastvisitDate" FROM m4vd9_users AS u ORDER BY u."lastvisitDate" DESC, id;

SELECT id FROM m4vd9_content ORDER BY publish_down NULLS FIRST, id LIMIT 5 OFFSET 2;

SELECT date_trunc('month', created)::date AS month, count(*) FROM m4vd9_content GROUP BY 1 ORDER BY 1;

SELECT to_char(created, 'YYYY-MM Dy HH24:MI'), extract(year FROM created), EXTRACT(EPOCH FROM modified - created), date_part('dow', created), age(modified, created) FROM m4vd9_content ORDER BY id LIMIT 5;

SELECT count(*) FROM m4vd9_content WHERE created > now() - interval '30 years' AND created < CURRENT_DATE + INTERVAL '20 years 2 days' AND created > DATE '2001-01-01' AND created > '2001-01-01'::timestamp - '1 day'::interval;

SELECT created AT TIME ZONE 'UTC' AT TIME ZONE 'Australia/Adelaide' FROM m4vd9_content ORDER BY id LIMIT 3;

SELECT count(*) FILTER (WHERE state = 1) AS published, round(avg(hits)::numeric, 2), sum(hits) / count(*), bool_or(featured = 1) FROM m4vd9_content;

SELECT c.title, string_agg(a.alias, ', ' ORDER BY a.id), array_agg(DISTINCT a.state) FROM m4vd9_content a JOIN m4vd9_categories c ON c.id = a.catid GROUP BY c.id, c.title ORDER BY c.id;

SELECT c.title, count(a.id) FROM m4vd9_categories c LEFT JOIN m4vd9_content a ON a.catid = c.id GROUP BY c.id ORDER BY c.id;

SELECT DISTINCT ON (catid) catid, id FROM m4vd9_content ORDER BY catid, created DESC, id;

SELECT id FROM m4vd9_content WHERE title ILIKE '%THE%' OR title ~ '^[A-C]' OR title ~* 'zz' OR (alias !~ 'e' AND alias SIMILAR TO '%a%') ORDER BY id;

SELECT title || ' (' || id || ')' AS label, substring(title from 1 for 3), substr(title, 2), position('e' in title), trim(both 'A' from title), split_part(alias, '-', 1), left(title, 2), length(title) FROM m4vd9_content ORDER BY id LIMIT 5;

SELECT id, images::json->>'image_intro' AS image, (metadata::jsonb -> 'robots')::text, metadata::jsonb #>> '{author}' FROM m4vd9_content WHERE images LIKE '{%' AND metadata LIKE '{%' ORDER BY id LIMIT 5;

WITH RECURSIVE tree AS (SELECT id, title::text AS path FROM m4vd9_usergroups WHERE parent_id = 0 UNION ALL SELECT g.id, tree.path || '/' || g.title FROM m4vd9_usergroups g JOIN tree ON g.parent_id = tree.id) SELECT * FROM tree ORDER BY id;

SELECT id, rank() OVER (PARTITION BY catid ORDER BY hits DESC), sum(hits) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM m4vd9_content ORDER BY id;

SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY hits), mode() WITHIN GROUP (ORDER BY state) FROM m4vd9_content;

SELECT y, count(a.id) FROM generate_series(2020, 2026) AS y LEFT JOIN m4vd9_content a ON extract(year FROM a.created) = y GROUP BY y ORDER BY y;

SELECT s.d::date FROM generate_series('2026-01-01'::date, '2026-03-01', interval '1 month') s(d);

SELECT c.id, newest.id FROM m4vd9_categories c, LATERAL (SELECT id FROM m4vd9_content WHERE catid = c.id ORDER BY created DESC, id LIMIT 1) newest ORDER BY 1;

SELECT count(*) FROM m4vd9_content a FULL OUTER JOIN m4vd9_content_frontpage f ON f.content_id = a.id WHERE a.state = ANY (ARRAY[0, 1]) AND a.language IS DISTINCT FROM 'de-DE';

SELECT state, language, count(*) FROM m4vd9_content GROUP BY ROLLUP (state, language) ORDER BY 1, 2;

SELECT count(*) FROM m4vd9_fields_values v JOIN m4vd9_content a ON a.id = CAST(v.item_id AS integer);

SELECT v.n, v.label FROM (VALUES (1, 'a\b'), (2, $$it's$$)) AS v(n, label) ORDER BY n FETCH FIRST 2 ROWS ONLY;

SELECT row_to_json(g)::text, 2 ^ 3, 7 % 4, 7 / 2, 7::float / 2 FROM m4vd9_usergroups g ORDER BY id LIMIT 2;

SELECT id, introtext, "fulltext", attribs FROM m4vd9_content ORDER BY id;

SELECT id, link, params FROM m4vd9_menu WHERE client_id = 0 ORDER BY id;
