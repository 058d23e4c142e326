<?php
/** What the connector needs from Joomla 4, 5 and 6. */

declare(strict_types=1);

namespace PhpClawConnector;

use Joomla\CMS\Factory;
use Joomla\CMS\Language\LanguageHelper;
use Joomla\CMS\Uri\Uri;
use Joomla\Database\DatabaseInterface;

require __DIR__ . '/Connector.php';

final class Joomla extends Connector
{
    private const LANGUAGE_FOLDERS = [
        'administrator/', '', 'plugins/*/*/', 'modules/*/', 'templates/*/',
        'administrator/components/*/', 'administrator/modules/*/', 'administrator/templates/*/',
    ];

    protected function address(): string
    {
        return Uri::root();
    }

    protected function folders(): array
    {
        return [(string) Factory::getApplication()->get('tmp_path'), JPATH_ROOT . '/tmp', sys_get_temp_dir()];
    }

    protected function connect(): Database
    {
        $container = Factory::getContainer();
        $isMySql = $this->facts()['dialect'] === 'mysql';
        if ($isMySql && !class_exists('mysqli')) {
            throw new Refusal('database');
        }
        // For this request only. PDO cannot tell MySQL's bytes from its text, and without another prefix,
        // which we never use, Joomla would hand back the connection that it has.
        $container->get('config')->set('dbtype', $isMySql ? 'mysqli' : 'pgsql');
        $container->get('config')->set('dbprefix', 'phpclaw_unused_');
        // A driver closes its connection when it is let go.
        static $driver;
        $driver = $container->getResource(DatabaseInterface::class)->getFactory()($container);
        $driver->connect();
        return $isMySql ? new MySql($driver->getConnection()) : new PostgreSql($driver->getConnection());
    }

    protected function facts(): array
    {
        $app = Factory::getApplication();
        return [
            'cms' => JVERSION,
            'dialect' => stripos($app->get('dbtype'), 'mysql') === false ? 'postgresql' : 'mysql',
            'prefix' => $app->get('dbprefix'),
            'settings' => [
                'sitename' => (string) $app->get('sitename'),
                'offset' => (string) $app->get('offset'),
                'live_site' => $this->site['address'],
            ],
        ];
    }

    protected function configuration(): array
    {
        return Factory::getContainer()->get('config')->toArray();
    }

    /** The database lists the extensions, but most of their names there are keys of language files. */
    protected function inventory(): array
    {
        $strings = $titles = [];
        foreach (self::LANGUAGE_FOLDERS as $folder) {
            foreach (glob(JPATH_ROOT . "/{$folder}language/en-GB/*.sys.ini") ?: [] as $file) {
                try {
                    $strings += array_change_key_case(LanguageHelper::parseIniFile($file), CASE_UPPER);
                } catch (\RuntimeException $malformed) {
                    continue;
                }
            }
        }
        $database = Factory::getContainer()->get(DatabaseInterface::class);
        foreach ($database->setQuery('SELECT name FROM #__extensions')->loadColumn() as $name) {
            $titles[$name] = (string) ($strings[strtoupper($name)] ?? $name);
        }
        return ['titles' => (object) $titles];
    }

    /** Joomla has started a session, as it does for any visitor. The console is no guest who is online. */
    protected function beforeExit(): void
    {
        if (!$_COOKIE && session_status() === PHP_SESSION_ACTIVE) {
            session_destroy();
        }
    }
}
