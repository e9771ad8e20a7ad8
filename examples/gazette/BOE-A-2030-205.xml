<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20301016080000">
  <metadatos>
    <identificador>BOE-A-2030-205</identificador>
    <titulo>Real Decreto 925/2030, de 15 de octubre, por el que se concede la nacionalidad española por carta de naturaleza a don Omar Ilescu.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>3</seccion>
    <departamento>Ministerio de Justicia</departamento>
    <rango>Real Decreto</rango>
    <fecha_publicacion>20301016</fecha_publicacion>
  </metadatos>
  <analisis/>
  <texto>
    <p class="parrafo">Vengo en conceder la nacionalidad española por carta de naturaleza a don Omar Ilescu.</p>
    <p class="parrafo_2">Dado en Madrid, el 15 de octubre de 2030.</p>
    <p class="firma_rey">FELIPE R.</p>
    <p class="firma_ministro">La Ministra de Justicia,</p>
    <p class="firma_ministro">AMELIA QUIRÓS VALDERAS</p>
  </texto>
</documento>
