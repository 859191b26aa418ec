<?php
// Serves the WSDL in $WSDL with PHP's SoapServer, as a CGI program.

class Grid
{
    private int $scale = 1;

    public function scale(int $scale): void
    {
        $this->scale = $scale;
    }

    public function transpose(array $grid): array
    {
        return array_map(fn (...$column) => array_map(fn (int $n) => $n * $this->scale, $column), ...$grid);
    }

    // Tells what PHP took a value for. An object that occurs twice is sent once, and referred to.
    public function inspect($value): array
    {
        return ['json' => json_encode($value), 'twice' => [$value, $value]];
    }
}

$server = new SoapServer(getenv('WSDL'), ['cache_wsdl' => WSDL_CACHE_NONE]);
$server->setObject(new Grid());
$server->handle();
