SELECT ID, post_title FROM wp_posts WHERE post_type = 'post' AND post_status = 'publish' ORDER BY post_date DESC, ID LIMIT 5;

select count(*), COUNT( DISTINCT post_author ), max(post_date) from wp_posts;

SELECT post_type, post_status, COUNT(*) n FROM wp_posts GROUP BY post_type, post_status HAVING n > 1 ORDER BY 1, 2;

SELECT REPLACE(post_title,'a','b') FROM wp_posts WHERE post_title='update; drop' OR ID < 12 ORDER BY ID;

SELECT DATE_FORMAT(post_date, '%Y-%m') AS month, COUNT(*) FROM wp_posts GROUP BY month ORDER BY month;

SELECT DATE_FORMAT(post_date, '%W %D %M %Y %H:%i:%s %p %j %x-%v %%') FROM wp_posts ORDER BY ID LIMIT 5;

SELECT YEAR(post_date), MONTH(post_date), DAY(post_date), QUARTER(post_date), WEEK(post_date, 1), YEARWEEK(post_date), DAYNAME(post_date), MONTHNAME(post_date), WEEKDAY(post_date), DAYOFWEEK(post_date), HOUR(post_date) FROM wp_posts ORDER BY ID LIMIT 9;

SELECT COUNT(*) FROM wp_wc_orders WHERE date_created_gmt >= DATE_SUB('2026-12-21', INTERVAL 30 DAY);

SELECT COUNT(*) FROM wp_wc_orders WHERE date_created_gmt > '2026-12-21' - INTERVAL 3 MONTH AND date_created_gmt < NOW() + INTERVAL 50 YEAR;

SELECT id, date_created_gmt + INTERVAL '1:30' HOUR_MINUTE, ADDDATE(date_created_gmt, 3), date_created_gmt - INTERVAL (id % 3 + 1) WEEK, DATE_ADD(date_created_gmt, INTERVAL -id DAY) FROM wp_wc_orders ORDER BY id LIMIT 5;

SELECT AVG(TIMESTAMPDIFF(HOUR, date_created, date_paid)), MAX(DATEDIFF(date_completed, date_created)) FROM wp_wc_order_stats;

SELECT TIMESTAMPADD(day, 2, post_date), LAST_DAY(post_date), TIME(post_date), TIMEDIFF(post_date, post_date_gmt), DATE(post_date) FROM wp_posts ORDER BY ID LIMIT 5;

SELECT EXTRACT(YEAR_MONTH FROM post_date) ym, EXTRACT(YEAR FROM post_date), EXTRACT(WEEK FROM post_date) FROM wp_posts ORDER BY ID LIMIT 9;

SELECT CONVERT_TZ(date_created_gmt, '+00:00', '-05:00'), FROM_UNIXTIME(UNIX_TIMESTAMP(date_created_gmt)), STR_TO_DATE('31/12/2026', '%d/%m/%Y') FROM wp_wc_orders ORDER BY id LIMIT 3;

SELECT CURDATE() = CURRENT_DATE, YEAR(CURRENT_TIMESTAMP) > 2000, UTC_TIMESTAMP() > '2020-01-01', CURRENT_DATE() > '2020-01-01', UTC_DATE > '2020-01-01';

SELECT u.display_name, COUNT(p.ID) AS posts FROM wp_users u LEFT JOIN wp_posts p ON p.post_author = u.ID AND p.post_type = 'post' GROUP BY u.ID, u.display_name ORDER BY posts DESC, u.ID LIMIT 10;

SELECT wp_posts.ID, wp_postmeta.meta_value FROM wp_posts, wp_postmeta WHERE wp_postmeta.post_id = wp_posts.ID AND meta_key = '_sku' ORDER BY wp_posts.ID;

SELECT t.name, tt.count FROM wp_terms t JOIN wp_term_taxonomy tt USING (term_id) WHERE tt.taxonomy = 'category' ORDER BY t.term_id;

SELECT * FROM wp_terms NATURAL JOIN wp_term_taxonomy ORDER BY term_taxonomy_id;

SELECT t.*, tt.taxonomy FROM wp_term_taxonomy tt RIGHT OUTER JOIN wp_terms t ON t.term_id = tt.term_id ORDER BY tt.term_taxonomy_id;

SELECT COUNT(*) FROM wp_users CROSS JOIN wp_terms;

SELECT COUNT(*) FROM wp_posts p LEFT JOIN (wp_term_relationships r JOIN wp_term_taxonomy t ON t.term_taxonomy_id = r.term_taxonomy_id) ON r.object_id = p.ID;

SELECT p.ID, MAX(CASE WHEN m.meta_key = '_price' THEN m.meta_value END) price, MAX(IF(m.meta_key = '_stock', m.meta_value, NULL)) stock FROM wp_posts p JOIN wp_postmeta m ON m.post_id = p.ID WHERE p.post_type = 'product' GROUP BY p.ID ORDER BY p.ID;

SELECT SUM(CAST(meta_value AS DECIMAL(10,2))), SUM(meta_value), AVG(meta_value + 0), MAX(CAST(meta_value AS UNSIGNED)), MIN(CONVERT(meta_value, SIGNED)) FROM wp_postmeta WHERE meta_key = '_price';

SELECT CAST(post_date AS DATE), CAST(ID AS CHAR), CAST(post_date AS DATETIME), CAST(post_title AS CHAR(5)), CONVERT(post_title USING utf8mb4), CAST(ID AS SIGNED INTEGER), CAST(post_date AS TIME) FROM wp_posts ORDER BY ID LIMIT 4;

SELECT post_id FROM wp_postmeta WHERE meta_key = '_stock' AND meta_value BETWEEN 1 AND 20 ORDER BY post_id;

SELECT meta_key, COUNT(*) FROM wp_usermeta GROUP BY meta_key ORDER BY meta_key;

SELECT u.user_login FROM wp_users u JOIN wp_usermeta m ON m.user_id = u.ID WHERE m.meta_key = 'wp_capabilities' AND m.meta_value LIKE '%"administrator"%' ORDER BY u.ID;

SELECT ID FROM wp_posts p WHERE post_type = 'post' AND NOT EXISTS (SELECT 1 FROM wp_postmeta m WHERE m.post_id = p.ID AND m.meta_key = '_thumbnail_id') ORDER BY ID;

SELECT ID FROM wp_users WHERE ID NOT IN (SELECT customer_id FROM wp_wc_orders WHERE customer_id IS NOT NULL) ORDER BY ID;

SELECT id FROM wp_wc_orders WHERE total_amount >= ALL (SELECT total_amount FROM wp_wc_orders) OR id = ANY (SELECT MIN(id) FROM wp_wc_orders) ORDER BY id;

SELECT ID, (SELECT COUNT(*) FROM wp_comments c WHERE c.comment_post_ID = p.ID) FROM wp_posts p ORDER BY 2 DESC, ID LIMIT 5;

SELECT * FROM (SELECT status, count(*), sum(total_amount) FROM wp_wc_orders GROUP BY status) s ORDER BY status;

WITH monthly AS (SELECT DATE_FORMAT(date_created, '%Y-%m') m, SUM(net_total) net FROM wp_wc_order_stats GROUP BY 1) SELECT m, net, net - LAG(net) OVER (ORDER BY m) AS change_ FROM monthly ORDER BY m;

WITH a AS (SELECT customer_id, COUNT(*) n FROM wp_wc_orders GROUP BY 1), b AS (SELECT n, COUNT(*) customers FROM a GROUP BY n) SELECT b.* FROM b ORDER BY n;

WITH wp_posts AS (SELECT ID FROM wp_posts WHERE post_type = 'page') SELECT COUNT(*) FROM wp_posts;

WITH RECURSIVE days(d) AS (SELECT DATE('2026-12-01') UNION ALL SELECT d + INTERVAL 1 DAY FROM days WHERE d < '2026-12-10') SELECT d, COUNT(o.id) FROM days LEFT JOIN wp_wc_orders o ON DATE(o.date_created_gmt) = days.d GROUP BY d ORDER BY d;

WITH RECURSIVE tree AS (SELECT term_id, 0 AS depth FROM wp_term_taxonomy WHERE parent = 0 UNION ALL SELECT c.term_id, depth + 1 FROM wp_term_taxonomy c JOIN tree ON c.parent = tree.term_id) SELECT depth, COUNT(*) FROM tree GROUP BY depth ORDER BY depth;

WITH x AS (SELECT 1 n) SELECT n FROM x UNION SELECT n + 1 FROM x ORDER BY n;

SELECT id, ROW_NUMBER() OVER (PARTITION BY status ORDER BY id), RANK() OVER (ORDER BY total_amount DESC), DENSE_RANK() OVER (ORDER BY status), NTILE(4) OVER (ORDER BY id) FROM wp_wc_orders ORDER BY id LIMIT 20;

SELECT id, SUM(total_amount) OVER (ORDER BY id ROWS BETWEEN 6 PRECEDING AND CURRENT ROW), AVG(total_amount) OVER w, FIRST_VALUE(id) OVER w, LEAD(id, 2) OVER w FROM wp_wc_orders WINDOW w AS (PARTITION BY status ORDER BY id) ORDER BY id LIMIT 20;

SELECT status, ROUND(100 * COUNT(*) / SUM(COUNT(*)) OVER (), 1) pct FROM wp_wc_orders GROUP BY status ORDER BY status;

SELECT DISTINCT status, PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY total_amount) OVER (PARTITION BY status) FROM wp_wc_orders ORDER BY status;

SELECT status, payment_method, SUM(total_amount) FROM wp_wc_orders GROUP BY status, payment_method WITH ROLLUP;

SELECT 'posts' AS what, COUNT(*) FROM wp_posts UNION ALL SELECT 'users', COUNT(*) FROM wp_users UNION ALL SELECT 'comments', COUNT(*) FROM wp_comments;

(SELECT ID FROM wp_posts ORDER BY ID LIMIT 2) UNION (SELECT ID FROM wp_posts ORDER BY ID DESC LIMIT 2) ORDER BY ID;

SELECT ID FROM wp_users INTERSECT SELECT post_author FROM wp_posts EXCEPT SELECT 1 ORDER BY 1;

SELECT taxonomy, GROUP_CONCAT(DISTINCT t.name ORDER BY t.name DESC SEPARATOR ' | '), GROUP_CONCAT(t.term_id, ':', slug ORDER BY t.term_id) FROM wp_terms t JOIN wp_term_taxonomy USING (term_id) GROUP BY taxonomy ORDER BY taxonomy;

SELECT SUBSTRING_INDEX(user_email, '@', -1) domain, COUNT(*) FROM wp_users GROUP BY domain ORDER BY domain;

SELECT LEFT(post_title, 4), RIGHT(post_title, 2), SUBSTRING(post_title FROM 2 FOR 3), SUBSTR(post_title, -3), MID(post_title, 2, 2), UPPER(post_title), CHAR_LENGTH(post_title), LENGTH(post_title), LOCATE('e', post_title, 2), INSTR(post_title, 'e'), POSITION('e' IN post_title) FROM wp_posts ORDER BY ID LIMIT 12;

SELECT TRIM(BOTH '/' FROM guid), TRIM(LEADING 'h' FROM guid), TRIM('  x '), LPAD(ID, 6, '0'), REPEAT('*', 3), CONCAT_WS('-', ID, NULL, post_type), CONCAT('#', ID) FROM wp_posts ORDER BY ID LIMIT 4;

SELECT ID FROM wp_posts WHERE post_title REGEXP '^[A-D].*\\d*' AND post_name NOT RLIKE 'x$' ORDER BY ID;

SELECT REGEXP_REPLACE(post_title, '[aeiou]', '_'), REGEXP_SUBSTR(post_title, '\\w+') FROM wp_posts ORDER BY ID LIMIT 5;

SELECT DISTINCT meta_key FROM wp_postmeta WHERE meta_key LIKE '\_s%' AND meta_key NOT LIKE '%!_status' ESCAPE '!' ORDER BY meta_key;

SELECT 'it''s', "double \"quoted\"", 'a\\b\n', 'Grüße 🎥', 'x' 'y' AS joined, NULL, TRUE, 1e3, .5, -2, 0x41;

SELECT COUNT(*) FROM wp_posts WHERE post_title LIKE '%password%' OR post_title = 'DROP TABLE wp_users; -- secret' OR post_name = 'into outfile';

-- Who deleted this? No DELETE here.
SELECT /* user_pass; INTO OUTFILE */ COUNT(*) AS n # nor here
FROM wp_users;

SELECT `ID`, `post_title` AS `the title`, post_type AS 'kind' FROM `wp_posts` AS `select` ORDER BY `select`.`ID` LIMIT 2, 3;

SELECT id FROM wp_wc_orders ORDER BY customer_id IS NULL, customer_id DESC, id LIMIT 5 OFFSET 10;

SELECT id, total_amount / 3, id DIV 7, id MOD 7, id % 5, -total_amount, 1 - -1, id & 3, id | 8, id ^ 1, id << 1, 5 / 0 FROM wp_wc_orders ORDER BY id LIMIT 4;

SELECT ROUND(total_amount, 1), FLOOR(total_amount), CEIL(total_amount), TRUNCATE(total_amount, 1), FORMAT(total_amount, 2), LOG(2, id), LOG(id), POW(id, 2), GREATEST(id, 200), MOD(id, 3) FROM wp_wc_orders ORDER BY id LIMIT 4;

SELECT STDDEV(total_amount), VARIANCE(total_amount), STD(total_amount), SUM(status = 'wc-completed'), SUM(customer_id IS NOT NULL), COUNT(DISTINCT status, currency) FROM wp_wc_orders;

SELECT COALESCE(NULLIF(payment_method, ''), 'none') method, IFNULL(SUM(tax_amount), 0), CASE WHEN COUNT(*) > 50 THEN 'many' ELSE 'few' END, CASE MIN(currency) WHEN 'USD' THEN '$' END FROM wp_wc_orders GROUP BY 1 ORDER BY 1;

SELECT COUNT(*) FROM wp_wc_orders WHERE (status, currency) IN (('wc-completed', 'USD'), ('wc-failed', 'USD')) AND NOT (id <=> 5) AND id != 7 AND (id > 1 XOR id > 300) && id NOT BETWEEN 3 AND 4 AND (id < 9 || TRUE) AND id IS NOT FALSE;

SELECT status FROM wp_wc_orders GROUP BY status ORDER BY FIELD(status, 'wc-processing', 'wc-completed') DESC, FIND_IN_SET(status, 'a,b'), status;

SELECT COUNT(*) FROM wp_posts USE INDEX (type_status_date) WHERE BINARY post_type = 'post' AND post_title COLLATE utf8mb4_bin <> 'X';

SELECT JSON_UNQUOTE(JSON_EXTRACT('{"a":{"b":"c"}}', '$.a.b')), JSON_VALUE('{"a":1}', '$.a'), JSON_OBJECT('id', ID), JSON_VALID(post_title) FROM wp_posts ORDER BY ID LIMIT 2;

SELECT hook, status, args, COUNT(*) FROM wp_actionscheduler_actions GROUP BY hook, status, args ORDER BY 1, 2, 3 LIMIT 30;

SELECT ID, post_content, post_excerpt FROM wp_posts WHERE post_type IN ('page', 'product') ORDER BY ID;

SELECT comment_ID, comment_content, comment_author_url FROM wp_comments ORDER BY comment_ID LIMIT 900;

SELECT i.order_item_name, SUM(q.meta_value) qty FROM wp_woocommerce_order_items i JOIN wp_woocommerce_order_itemmeta q ON q.order_item_id = i.order_item_id AND q.meta_key = '_qty' GROUP BY 1 ORDER BY qty DESC, 1 LIMIT 10;

SELECT date, year, status, `order`, value FROM (SELECT DATE(post_date) date, YEAR(post_date) year, post_status status, ID `order`, 1 value FROM wp_posts) t ORDER BY `order` LIMIT 3;

SELECT 1 + 1 FROM DUAL;

SELECT DATE '2026-01-31' + INTERVAL 1 MONTH, MD5('a'), HEX('é'), INSERT('abc', 1, 1, 'x'), ISNULL(1), CHAR(65), N'x', !0;
