<?xml version="1.0" encoding="UTF-8"?>
<documento fecha_actualizacion="20310115080000">
  <metadatos>
    <identificador>BOE-A-2031-9</identificador>
    <titulo>Real Decreto 12/2031, de 14 de enero, por el que se regulan las ayudas a los faros con energía eólica.</titulo>
    <diario codigo="BOE">Boletín Oficial del Estado</diario>
    <seccion>1</seccion>
    <departamento>Ministerio de Faros y Caminos</departamento>
    <rango>Real Decreto</rango>
    <fecha_publicacion>20310115</fecha_publicacion>
  </metadatos>
  <analisis>
    <materias><materia>Faros</materia><materia>Subvenciones</materia></materias>
  </analisis>
  <texto>
    <p class="articulo">Artículo 1. Cuantía.</p>
    <p class="parrafo">Los faros de Málaga y Cádiz que funcionen con energía eólica recibirán la ayuda que da esta fórmula:</p>
    <p class="imagen"><img src="/datos/imagenes/disp/2031/13/9_1.png"/></p>
    <table><tbody><tr><th>Faro</th><th>Ayuda máxima</th></tr><tr><td>Punta Gaviota</td><td>12.500,00 euros</td></tr></tbody></table>
    <p class="parrafo_2">Dado en Madrid, el 14 de enero de 2031.</p>
    <p class="firma_rey">FELIPE R.</p>
    <p class="firma_ministro">El Ministro de Faros y Caminos,</p>
    <p class="firma_ministro">TOMÁS IBÁÑEZ ROLDÁN</p>
  </texto>
</documento>
