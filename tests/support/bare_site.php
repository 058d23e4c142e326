<?php
/** Stands in for a CMS around the connector's real core. site.json describes it. */

declare(strict_types=1);

namespace PhpClawConnector;

define('SITE', json_decode(file_get_contents(__DIR__ . '/site.json'), true));
require SITE['connector'] . '/Connector.php';

final class BareSite extends Connector
{
    protected function address(): string
    {
        return SITE['address'];
    }

    protected function folders(): array
    {
        return [__DIR__];
    }

    protected function connect(): Database
    {
        [$host, $user, $password, $name, $port] = SITE['database'];
        return SITE['facts']['dialect'] === 'mysql'
            ? new MySql(new \mysqli($host, $user, $password, $name, $port))
            : new PostgreSql(new \PDO("pgsql:host=$host;port=$port;dbname=$name", $user, $password));
    }

    protected function facts(): array
    {
        return SITE['facts'];
    }

    protected function configuration(): array
    {
        return SITE['configuration'];
    }

    protected function inventory(): array
    {
        throw new Refusal('failure');
    }
}

(new BareSite(require SITE['connector'] . '/site.php'))->serve();
