<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20300313080000">
  <metadatos>
    <identificador>BOE-A-2030-101</identificador>
    <titulo>Real Decreto 184/2030, de 12 de marzo, por el que se indulta a doña Ana Vega Soto.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>3</seccion>
    <departamento>Ministerio de Justicia</departamento>
    <rango>Real Decreto</rango>
    <fecha_publicacion>20300313</fecha_publicacion>
  </metadatos>
  <analisis/>
  <texto>
    <p class="parrafo">Visto el expediente de indulto de doña Ana Vega Soto, condenada por la Audiencia Provincial de Soria, Sección Primera, en sentencia de 4 de junio de 2028, como autora de un delito de estafa, a la pena de dos años de prisión,</p>
    <p class="parrafo">Vengo en indultar a doña Ana Vega Soto la pena pendiente de cumplimiento.</p>
    <p class="parrafo_2">Dado en Madrid, el 12 de marzo de 2030.</p>
    <p class="firma_rey">FELIPE R.</p>
    <p class="firma_ministro">La Ministra de Justicia,</p>
    <p class="firma_ministro">AMELIA QUIRÓS VALDERAS</p>
  </texto>
</documento>
