<?php
/** Joomla runs this file when it loads the plugin. The plugin listens to no events, so it provides nothing. */

declare(strict_types=1);

// Any other request to the site costs this one comparison.
if (defined('_JEXEC') && ($_GET['phpclaw'] ?? null) === '{{id}}') {
    require dirname(__DIR__) . '/Joomla.php';
    (new PhpClawConnector\Joomla(require dirname(__DIR__) . '/site.php'))->serve();
}
