<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20310205080000">
  <metadatos>
    <identificador>BOE-A-2031-88</identificador>
    <titulo>Real Decreto 61/2031, de 4 de febrero, por el que se indulta a don Luis Mora Gil.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>3</seccion>
    <departamento>Ministerio de Justicia</departamento>
    <rango>Real Decreto</rango>
    <fecha_publicacion>20310205</fecha_publicacion>
  </metadatos>
  <analisis/>
  <texto>
    <p class="parrafo">Visto el expediente de indulto de don Luis Mora Gil, condenado por el Juzgado de lo Penal número 2 de Ávila, en sentencia de 4 de junio de 2028, como autor de un delito de contrabando, a la pena de dos años de prisión,</p>
    <p class="parrafo">Vengo en indultar a don Luis Mora Gil la pena pendiente de cumplimiento.</p>
    <p class="parrafo_2">Dado en Madrid, el 4 de febrero de 2031.</p>
    <p class="firma_rey">FELIPE R.</p>
    <p class="firma_ministro">La Ministra de Justicia,</p>
    <p class="firma_ministro">AMELIA QUIRÓS VALDERAS</p>
  </texto>
</documento>
