SELECT ID, post_title FROM wp_posts WHERE post_type = 'POST' ORDER BY post_title, ID LIMIT 8;

SELECT strftime('%Y-%m', post_date) AS month, count(*) FROM wp_posts GROUP BY month ORDER BY month;

SELECT date(post_date, 'start of month', '+1 month'), julianday(post_modified) - julianday(post_date), datetime(post_date, '-2 hours') FROM wp_posts ORDER BY ID LIMIT 5;

SELECT u.display_name, count(p.ID), group_concat(p.ID, ' ') IS NOT NULL FROM wp_users u LEFT JOIN wp_posts p ON p.post_author = u.ID GROUP BY u.ID ORDER BY u.ID;

SELECT count(*) FROM wp_postmeta WHERE meta_value = 0 OR meta_value = 'CUSTOM';

SELECT CAST(meta_value AS INTEGER), CAST(meta_value AS REAL), CAST(meta_id AS TEXT), meta_id / 2, meta_id * 1.0 / 3 FROM wp_postmeta ORDER BY meta_id LIMIT 9;

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT i, i * i FROM n;

SELECT ID, row_number() OVER (PARTITION BY post_type ORDER BY ID), lag(ID) OVER (ORDER BY ID) FROM wp_posts ORDER BY ID LIMIT 20;

SELECT count(*) FILTER (WHERE post_status = 'publish'), total(comment_count), max(1, 2), iif(1, 'a', 'b'), printf('%.2f', avg(ID)) FROM wp_posts;

SELECT post_title || '!', substr(post_title, 1, 3), instr(post_title, 'e'), trim(post_title, 'A'), 'a\b' FROM wp_posts WHERE post_name GLOB '*a*' AND post_title LIKE '%E%' ORDER BY ID LIMIT 5;

SELECT json_extract('{"a":[1,2]}', '$.a[1]'), '{"a":"b"}' ->> '$.a', "ID" FROM "wp_posts" ORDER BY post_parent DESC NULLS LAST, ID LIMIT 1, 2;

SELECT * FROM wp_terms JOIN wp_term_taxonomy USING (term_id) ORDER BY term_taxonomy_id;

SELECT ID FROM wp_users EXCEPT SELECT post_author FROM wp_posts UNION SELECT 0 ORDER BY 1;
